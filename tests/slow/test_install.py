"""The pins on each platform, and a wheel and a git URL, each installed into a new environment far from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import metadata

import pytest

from tests.helpers import BIN, ROOT, put

WORD2VEC = ["--set", "models=[{name: logistic, features: word2vec}]"]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def wheel(source):
    run(BIN / "uv", "build", "--wheel", "--python", sys.executable, cwd=source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Copy"],
    ):
        run("git", *words, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("made", [wheel, git_url])
def test_an_installed_package_runs_a_study(made, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "lib", source / "lib", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    run(BIN / "uv", "venv", "--python", sys.executable, "own", cwd=tmp_path)
    run(
        BIN / "uv",
        "pip",
        "install",
        "--python",
        "own",
        "--constraint",
        ROOT / "requirements.txt",
        made(source),
        cwd=tmp_path,
    )
    shutil.rmtree(source)

    newsalpha = tmp_path / "own/bin/newsalpha"
    run(newsalpha, "synth", "data", "--items", "6000", "--months", "12", cwd=tmp_path)
    run(newsalpha, "run", "data/study.yaml", "--out", "out", cwd=tmp_path)
    assert json.loads((tmp_path / "out/summary.json").read_text())["backtest"]["trades"] > 50
    checked = subprocess.run([newsalpha, "check", "data/study.yaml", *WORD2VEC], cwd=tmp_path, capture_output=True)
    assert (checked.returncode, b"pip install '.[vectors]'" in checked.stdout + checked.stderr) == (2, True)
    assert "SparkSubmitOperator" in run(newsalpha, "dag", "data/study.yaml", cwd=tmp_path)
    assert str(tmp_path) in run(
        tmp_path / "own/bin/python", "-c", "import newsalpha; print(newsalpha.__file__)", cwd=tmp_path
    )


@pytest.fixture
def unresolved(tmp_path):
    """Spark is published only as source, in pure Python. uv is told what it requires, or would fetch 450 MB each time."""
    spark = metadata.distribution("pyspark")
    lines = ["[[dependency-metadata]]", 'name = "pyspark"', f'version = "{spark.version}"']
    lines += [f"requires-dist = {json.dumps(spark.requires)}", 'provides-extra = ["connect"]']
    return partial(obstacle, put(tmp_path / "uv.toml", "\n".join(lines)))


def obstacle(configuration, platform, python, extras=(), macos="14.0"):
    """Resolve the pins to wheels, and return what stands in the way."""
    command = [BIN / "uv", "pip", "compile", "--quiet", "pyproject.toml", "--constraint", "requirements.txt"]
    command += ["--python-platform", platform, "--python-version", python, *(f"--extra={extra}" for extra in extras)]
    command += ["--only-binary", ":all:", "--no-binary", "pyspark", "--python", sys.executable, "--no-python-downloads"]
    command += ["--config-file", configuration]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


def test_the_pins_resolve_wherever_make_accepts_the_python(unresolved):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    cases = []
    for python in ("3.11", "3.12", "3.13", "3.14"):
        wanted = extras.keys() - {"test", "docs"} - ({"vectors"} if python == "3.14" else set())
        for platform in ("x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin"):
            cases.append((platform, python, wanted))
        cases.append(("aarch64-apple-darwin", python, (), "12.0"))
    with ThreadPoolExecutor(8) as pool:  # they mostly wait for the index
        assert [fault for fault in pool.map(lambda case: unresolved(*case), cases) if fault] == []


def test_what_make_refuses_has_no_wheels(unresolved):
    assert re.search("numba|llvmlite", unresolved("x86_64-apple-darwin", "3.13"))  # numba compiles with llvmlite
    assert "gensim" in unresolved("x86_64-manylinux_2_28", "3.14", ["vectors"])
