"""The archive that gives executors this package and its libraries, copied from the running environment."""

import os
import platform
import sys
import tarfile
import time
import uuid
from collections import deque
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from newsalpha.core.version import code_version
from newsalpha.errors import faults_explained
from newsalpha.storage.parts import digest_of

# What tasks import. Spark brings pyspark itself.
_NEEDED = (
    "cleanco hdfs-native isal msgspec numba numpy pandas pyarrow pydantic pystemmer python-calamine selectolax tzdata"
).split()
_SKIPPED_FOLDERS = {"..", "tests", "include"}  # ".." leads out of site-packages, to scripts
_ARCHIVE_NAMES = f"environment-{'[0-9a-f]' * 24}.tar"
_KEPT_UNUSED_SECONDS = 7 * 24 * 60 * 60


def pack() -> str:
    """Return the archive's path. It is built once for each version of the code and the libraries."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "newsalpha")
    distributions = _needed_distributions()
    versions = sorted((distribution.name, distribution.version) for distribution in distributions)
    digest = digest_of(code_version(), versions, sys.version_info[:2], platform.machine())
    path = folder / f"environment-{digest}.tar"
    if not path.exists():
        _write_archive(path, distributions)
    path.touch()  # its time is that of its last use
    _delete_unused_archives(folder)
    return str(path)


def _needed_distributions() -> list[metadata.Distribution]:
    """Find the installed libraries that tasks import, and all that those require."""
    by_name = {}
    waiting = deque(_NEEDED)
    while waiting:
        distribution = metadata.distribution(waiting.popleft())
        if distribution.name not in by_name:
            by_name[distribution.name] = distribution
            waiting.extend(_requirements(distribution))
    return list(by_name.values())


def _requirements(distribution: metadata.Distribution) -> Iterator[str]:
    """Name what a library requires on this platform, without its extras."""
    for requirement in map(Requirement, distribution.requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            yield requirement.name


def _write_archive(path: Path, distributions: list[metadata.Distribution]) -> None:
    """Write under another name first, so that a half-written archive is never used."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        # Not compressed: that would cost each executor more than the network does.
        with faults_explained(), tarfile.open(draft, "w", dereference=True) as archive:
            for file, name_in_archive in _files(distributions):
                archive.add(file, name_in_archive)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _files(distributions: list[metadata.Distribution]) -> Iterator[tuple[Path, str]]:
    """Yield each file of this package and of the libraries, with its name in the archive."""
    package = Path(__file__).parents[2]
    for path in sorted(package.rglob("*")):
        if path.is_file():
            yield path, str(path.relative_to(package.parent))
    for distribution in distributions:
        for file in distribution.files or ():
            path = Path(str(file.locate()))
            if _SKIPPED_FOLDERS.isdisjoint(file.parts) and path.is_file():
                yield path, str(file)


def _delete_unused_archives(folder: Path) -> None:
    for archive in folder.glob(_ARCHIVE_NAMES):
        unused_seconds = time.time() - archive.stat().st_mtime
        if unused_seconds > _KEPT_UNUSED_SECONDS:
            archive.unlink(missing_ok=True)
