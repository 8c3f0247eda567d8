"""Finding Spark, and a Java that it runs on. `python -m newsalpha.core.java` installs a Java here if need be."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from newsalpha.errors import InputError

SUPPORTED = (17, 21)
_ANSWER_SECONDS = 60
_OWN_PREFIX = Path(sys.prefix) / "jvm"


def _asked_for_home(java: str) -> Path | None:
    """Ask a `java` command for its home. macOS's stub names none if no Java is installed."""
    # With JAVA_HOME=/usr, that stub would call itself for ever.
    environment = {name: value for name, value in os.environ.items() if name != "JAVA_HOME"}
    command = [java, "-XshowSettings:properties", "-version"]
    try:
        answer = subprocess.run(command, env=environment, capture_output=True, timeout=_ANSWER_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(r"^\s*java\.home = (.+)$", os.fsdecode(answer.stderr), re.MULTILINE)
    return Path(found[1]) if found else None


def _home_of(java: str | None) -> Path | None:
    """Find the home of a `java` command, which may be a link, a version manager's script or macOS's stub."""
    if java is None:
        return None
    home = Path(java).resolve().parent.parent
    is_real_home = (home / "release").is_file()  # which saves starting a JVM
    return home if is_real_home else _asked_for_home(java)


def _version(home: Path) -> int | None:
    """Find the major version of the Java in this home."""
    release = home / "release"
    found = re.search(r'JAVA_VERSION="(\d+)', release.read_text()) if release.is_file() else None
    return int(found[1]) if found else None


def find_java_home() -> Path | None:
    """Look for a supported Java in JAVA_HOME, then on the PATH, then in this environment."""
    named = os.environ.get("JAVA_HOME")
    folders = [f"{named}/bin"] if named else []
    folders += [os.environ.get("PATH", ""), f"{_OWN_PREFIX}/lib/jvm/bin"]
    homes = (_home_of(shutil.which("java", path=folder)) for folder in folders)
    return next((home for home in homes if home and _version(home) in SUPPORTED), None)


def require_java_home() -> Path:
    if home := find_java_home():
        return home
    raise InputError(
        "Spark needs Java 17 or 21, and neither was found. Set JAVA_HOME, or install one into this environment with: "
        f"{sys.executable} -m newsalpha.core.java"
    )


def spark_home() -> Path:
    """Return the Spark that runs: the one in SPARK_HOME, or else the installed pyspark."""
    if named := os.environ.get("SPARK_HOME"):
        return Path(named)
    pyspark = find_spec("pyspark")
    assert pyspark
    return Path(str(pyspark.origin)).parent


def hadoop_release() -> str | None:
    """Name the Hadoop that Spark comes with. A build that uses a cluster's own comes with none."""
    stem = "hadoop-client-api-"
    return next((jar.stem.removeprefix(stem) for jar in spark_home().glob(f"jars/{stem}*.jar")), None)


async def install_from_conda_forge(package: str, prefix: Path) -> None:
    import rattler

    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=virtual)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__" and find_java_home() is None:
    import asyncio

    print(f"Installing OpenJDK {SUPPORTED[-1]} from conda-forge into {_OWN_PREFIX}", flush=True)
    asyncio.run(install_from_conda_forge(f"openjdk {SUPPORTED[-1]}.*", _OWN_PREFIX))
    require_java_home()
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
