"""The Python that `make` installs with. tests/slow checks that the pins resolve for those that it accepts."""

import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT, put

SYSTEMS = {
    "linux": ("Linux", "x86_64", ("glibc", "2.36"), ""),
    "old linux": ("Linux", "x86_64", ("glibc", "2.17"), ""),
    "alpine": ("Linux", "x86_64", ("", ""), ""),
    "mac": ("Darwin", "arm64", ("", ""), "15.1"),
    "intel mac": ("Darwin", "x86_64", ("", ""), "15.1"),
}
PRETENDING = """#!{python} -S
import platform, sys
platform.system, platform.machine, platform.libc_ver = (lambda value=value: value for value in {system!r}[:3])
platform.mac_ver = lambda: {system!r}[3:]
platform.python_version = lambda: {version!r}
platform.python_version_tuple = lambda: {version!r}.split(".")
exec(sys.argv[2])
"""


def pretend(path, system, version):
    os.chmod(put(path, PRETENDING.format(python=sys.executable, system=SYSTEMS[system], version=version)), 0o755)


@pytest.mark.parametrize(
    ("system", "versions", "chosen"),
    [
        ("linux", {"python3": "3.12.1", "python3.13": "3.13.0"}, "python3"),
        ("mac", {"python3": "3.9.6", "python3.12": "3.12.1"}, "python3.12"),
        ("linux", {"python3": "3.14.0", "python3.11": "3.11.7"}, "python3.11"),
        ("mac", {"python3": "3.14.0"}, "python3"),
        ("linux", {"python3": "3.15.0"}, None),
        ("intel mac", {"python3": "3.12.1"}, None),
        ("old linux", {"python3": "3.12.1"}, None),
        ("alpine", {"python3": "3.12.1"}, None),
    ],
)
def test_a_supported_python_is_found_or_the_support_is_stated(tmp_path, system, versions, chosen):
    for name, version in versions.items():
        pretend(tmp_path / name, system, version)
    done = subprocess.run([ROOT / "deploy/find-python.sh", ""], env={"PATH": tmp_path}, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == ((0, [chosen]) if chosen else (1, []))
    assert ("needs CPython 3.11 to 3.14" in done.stderr) == (chosen is None)
    assert (f"python3 is CPython {versions['python3']} on" in done.stderr) == (chosen is None)


def test_make_stops_before_it_installs_with_a_python_that_is_not_supported(tmp_path):
    pretend(tmp_path / "old", "linux", "3.10.13")
    for name in ("deploy", "Makefile", "pyproject.toml", "requirements.txt"):
        (tmp_path / name).symlink_to(ROOT / name)
    done = subprocess.run(["make", "PYTHON=./old"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "./old is CPython 3.10.13" in done.stderr) == (2, True)
    assert not (tmp_path / ".venv").exists()
