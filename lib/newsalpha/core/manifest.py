"""The manifest, written last and atomically, is what makes a stage's output exist."""

from collections.abc import Sequence
from typing import Any

import msgspec
import pyarrow as pa

from newsalpha.core import storage
from newsalpha.core.parts import Part, digest_of, read_parts
from newsalpha.core.schemas import FORMAT_VERSION
from newsalpha.errors import InputError


class TableVersion(msgspec.Struct, frozen=True):
    version: int | None  # the Delta version; none for the hand-off, which is plain Parquet
    rows: int
    digest: str


class WrittenTable(TableVersion, frozen=True):
    parts: list[Part]  # exactly the files of that version


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    stage: str
    logic_version: int
    code_version: str
    fingerprint: str
    settings: dict[str, Any]
    read: dict[str, TableVersion]
    written: dict[str, WrittenTable]
    files: list[str]  # outputs that are not tables
    facts: dict[str, Any]  # counts and choices, for the report


class _Format(msgspec.Struct):
    format_version: int


def table_digest(parts: Sequence[Part]) -> str:
    return digest_of(sorted((part.key, part.digest) for part in parts))


class Place:
    """The folder that holds one stage's manifest and tables."""

    def __init__(self, root: str, stage: str) -> None:
        self.root = root
        self.manifest_path = storage.join(root, "manifests", f"{stage}.json")

    def folder(self, table: str) -> str:
        return storage.join(self.root, table) if table == "features" else storage.join(self.root, "tables", table)

    def load(self) -> Manifest | None:
        if not storage.exists(self.manifest_path):
            return None
        content = storage.read_bytes(self.manifest_path)
        try:
            found = msgspec.json.decode(content, type=_Format).format_version
            if found > FORMAT_VERSION:
                raise InputError(f"{self.manifest_path}: format {found} comes from a later newsalpha. Upgrade to it.")
            return msgspec.json.decode(content, type=Manifest)
        except msgspec.DecodeError as error:
            raise InputError(f"{self.manifest_path} is damaged ({error}). Delete it to run its stage again.") from None

    def save(self, manifest: Manifest) -> None:
        storage.write_atomically(self.manifest_path, msgspec.json.format(msgspec.json.encode(manifest), indent=1))

    def is_whole(self, manifest: Manifest) -> bool:
        """Whether all that the manifest names is still there."""
        for table, written in manifest.written.items():
            needed = {part.name for part in written.parts} | ({"_delta_log"} if written.version is not None else set())
            if not needed <= storage.names_in(self.folder(table)):
                return False
        return all(storage.exists(storage.join(self.root, name)) for name in manifest.files)

    def is_latest(self, manifest: Manifest) -> bool:
        """False if a run was killed between its commits and its manifest, so that other Delta readers see its rows."""
        return not any(
            storage.exists(storage.join(self.folder(table), "_delta_log", f"{written.version + 1:020}.json"))
            for table, written in manifest.written.items()
            if written.version is not None
        )


class Published:
    """A stage's output as its manifest names it. Nothing else is ever read."""

    def __init__(self, place: Place, manifest: Manifest) -> None:
        self.place, self.manifest = place, manifest

    def parts(self, table: str) -> list[Part]:
        """None of a table that was added to the stage after this was published."""
        return self.manifest.written[table].parts if table in self.manifest.written else []

    def path(self, part: Part) -> str:
        return storage.join(self.place.folder(part.table), part.name)

    def file(self, name: str) -> str:
        return storage.join(self.place.root, name)

    def read(self, table: str, columns: Sequence[str] | None = None) -> pa.Table:
        return read_parts(table, map(self.path, self.parts(table)), columns)
