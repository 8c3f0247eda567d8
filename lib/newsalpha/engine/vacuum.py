"""Freeing the files of ours that no manifest and no current Delta version needs."""

import re
from collections.abc import Collection, Mapping
from contextlib import ExitStack

from newsalpha.engine.family import variant_folders
from newsalpha.engine.lease import lease
from newsalpha.engine.manifest import Manifest, Place
from newsalpha.engine.published import Stored
from newsalpha.engine.stage import Stage
from newsalpha.errors import InputError
from newsalpha.storage import delta, filesystem
from newsalpha.storage.files import OUR_NAME
from newsalpha.storage.owned import OUR_FOLDER, Owned

AUDIT_SCRATCH = f"{OUR_FOLDER}/audit"
_DRAFT_NAME = re.compile(r"\..+\.[0-9a-f]{32}")
_SUBFOLDERS_WITH_DRAFTS = ("manifests", "models", "checkpoints")

Sizes = dict[str, int]  # in bytes, by path


def clean(out: str, places: Mapping[Stage, Place], dry_run: bool) -> Sizes:
    """Delete the replaced and abandoned files of a study and its variants, and return their sizes."""
    if not any(filesystem.exists(filesystem.join(out, name)) for name in ("manifests", "tables")):
        raise InputError(f"{out}: there is no output here.")
    roots = {out, *(place.root for place in places.values() if filesystem.exists(place.root))}
    with ExitStack() as leases:
        for root in sorted(roots):
            leases.enter_context(lease(root))
        unused = _unused_output(out, places)
        for root in roots:
            unused |= _abandoned_drafts(root)
        if not dry_run:
            filesystem.delete_folder(filesystem.join(out, AUDIT_SCRATCH))
            for path in unused:
                filesystem.delete(path)
    for folder in variant_folders(out):  # their hard links would keep the study's replaced files on the disk
        own_places = {stage: Place(folder, stage.name) for stage in places}
        published = {stage: place for stage, place in own_places.items() if filesystem.exists(place.manifest_path)}
        if published:
            unused |= clean(folder, published, dry_run)
    return unused


def _unused_output(out: str, places: Mapping[Stage, Place]) -> Sizes:
    manifests = {stage: place.load() for stage, place in places.items()}
    published = [manifest for manifest in manifests.values() if manifest]
    unused = _unused_models(out, {name for manifest in published for name in manifest.files})
    for stage, place in places.items():
        for table in stage.writes:
            unused |= _unused_parts(place.folder(table), table, manifests[stage], readers=published)
    return unused


def _unused_parts(folder: str, table: str, manifest: Manifest | None, readers: list[Manifest]) -> Sizes:
    """Find a table's files that neither it nor an older version that one of the `readers` pins still holds.

    A damaged table is left alone, since an older file may be all that is left of its rows.
    """
    pinned = manifest.written[table].version if manifest and table in manifest.written else None
    history = delta.history(folder, pinned)
    if history is None:
        may_hold_the_only_copy = manifest is not None or table == "stories"
        return {} if may_hold_the_only_copy else _files_named(folder, OUR_NAME)
    current = [Stored.at(folder, table, version) for version in {history.same_rows, history.latest}]
    if any(stored.damage for stored in current):
        return {}
    spared = {file.name for stored in current for file in stored.files}
    for version in {reader.read[table].version for reader in readers if table in reader.read}:
        if version is not None and version != pinned:
            spared |= delta.names_at(folder, version) or set()
    return _files_named(folder, OUR_NAME, spared)


def _unused_models(out: str, published: set[str]) -> Sizes:
    owned = Owned(out)
    sizes = {f"models/{name}": size for name, size in filesystem.sizes_in(owned.path("models")).items()}
    return {owned.path(name): size for name, size in sizes.items() if name not in published and owned.is_ours(name)}


def _abandoned_drafts(root: str) -> Sizes:
    drafts = _files_named(root, _DRAFT_NAME)
    for subfolder in _SUBFOLDERS_WITH_DRAFTS:
        drafts |= _files_named(filesystem.join(root, subfolder), _DRAFT_NAME)
    return drafts


def _files_named(folder: str, pattern: re.Pattern[str], spared: Collection[str] = ()) -> Sizes:
    return {
        filesystem.join(folder, name): size
        for name, size in filesystem.sizes_in(folder).items()
        if pattern.fullmatch(name) and name not in spared
    }
