"""A wheel and a git URL, each installed into a new environment far from the checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.helpers import BIN, ROOT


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
    assert "SparkSubmitOperator" in run(newsalpha, "dag", "data/study.yaml", cwd=tmp_path)
    assert str(tmp_path) in run(
        tmp_path / "own/bin/python", "-c", "import newsalpha; print(newsalpha.__file__)", cwd=tmp_path
    )
