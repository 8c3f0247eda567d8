"""Freeing the files that no manifest and no current Delta version names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack

from newsalpha.core import delta, storage
from newsalpha.core.lease import lease
from newsalpha.core.manifest import Manifest, Place
from newsalpha.errors import InputError
from newsalpha.stages import Stage

AUDIT_SCRATCH = ".audit"
# Only files that a stage could have written, so that nothing of the user's is ever touched.
_PART = re.compile(r"\.?(part|\d{4}-\d\d)-[0-9a-f]{8}-[0-9a-f]{12}\.parquet")
_DRAFT = re.compile(r"\..+\.[0-9a-f]{32}")
_MODEL = re.compile(r".+-fold\d+\.safetensors")


def clean(out: str, places: Mapping[Stage, Place], dry_run: bool) -> dict[str, int]:
    if not any(storage.exists(storage.join(out, name)) for name in ("manifests", "tables")):
        raise InputError(f"{out}: there is no output here.")
    roots = {out, *(place.root for place in places.values() if storage.exists(place.root))}
    with ExitStack() as held:
        for root in sorted(roots):
            held.enter_context(lease(root))
        readers = [manifest for place in places.values() if (manifest := place.load())]
        unused = dict(file for stage, place in places.items() for file in _unused(place, stage.writes, readers))
        unused |= dict(file for root in roots for file in _drafts(root))
        if not dry_run:
            storage.delete_folder(storage.join(out, AUDIT_SCRATCH))
            for path in unused:
                storage.delete(path)
    return unused


def _unused(place: Place, tables: Iterable[str], readers: list[Manifest]) -> Iterator[tuple[str, int]]:
    """Paths and sizes, among one stage's tables. `readers` may name older versions of them, which are spared too."""
    manifest = place.load()
    for table in tables:
        folder = place.folder(table)
        named = (
            {part.name for part in manifest.written[table].parts} if manifest and table in manifest.written else set()
        )
        versions = {reader.read[table].version for reader in readers if table in reader.read}
        named |= delta.files_of(folder, [None, *(version for version in versions if version is not None)])
        yield from _matching(folder, _PART, named)
    if manifest and manifest.stage == "train":
        yield from _matching(storage.join(place.root, "models"), _MODEL, set(map(storage.base_name, manifest.files)))


def _drafts(root: str) -> Iterator[tuple[str, int]]:
    """What killed runs have left."""
    for folder in (
        root,
        storage.join(root, "manifests"),
        storage.join(root, "models"),
        storage.join(root, "checkpoints"),
    ):
        yield from _matching(folder, _DRAFT, set())


def _matching(folder: str, pattern: re.Pattern[str], spared: set[str]) -> Iterator[tuple[str, int]]:
    sizes = storage.sizes_in(folder)
    return (
        (storage.join(folder, name), size)
        for name, size in sizes.items()
        if pattern.fullmatch(name) and name not in spared
    )
