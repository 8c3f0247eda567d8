"""A stage's output while it is being written, and the steps that publish all of it or none."""

from dataclasses import replace
from itertools import groupby

from newsalpha.engine.manifest import Manifest, WrittenTable, table_digest
from newsalpha.engine.published import Published, Stored, require_unchanged
from newsalpha.engine.stage import Stage
from newsalpha.engine.writers import Outputs
from newsalpha.storage import delta, filesystem
from newsalpha.storage.files import OUR_NAME, DataFile, Piece
from newsalpha.storage.keys import key_rank, with_keys
from newsalpha.storage.owned import Owned
from newsalpha.storage.parts import Part, joined_by_key

# Many runs that each add one news file would leave these tables in many small files, so those are merged.
_TABLES_TO_COMPACT = ("stories", "rejects")
_SMALL_BYTES = 1 << 20
_MOST_SMALL_FILES = 128


class Draft:
    """A part with a `file` is new. One without is kept, and its rows lie in the files of the last run."""

    def __init__(self, stage: Stage, outputs: Outputs, previous: Published | None) -> None:
        self._stage = stage
        self._outputs = outputs
        self._place = outputs.place
        self._previous = previous
        self.parts: list[Part] = []
        self.files: dict[str, str | None] = {}  # the hidden draft of each file beside the tables; None if it stays
        self.salvaged: dict[str, Stored] = {}  # where a table's kept rows lie, if not where the last run left them

    def add_file(self, name: str, content: bytes | None) -> None:
        path = filesystem.join(self._place.root, name)
        self.files[name] = None if content is None else filesystem.write_draft(path, content)

    def parts_of(self, table: str) -> list[Part]:
        return sorted((part for part in self.parts if part.table == table), key=lambda part: key_rank(part.key))

    def pieces_of(self, table: str) -> list[Piece]:
        """Open a piece for each key, with the files of all the tasks that shared it."""
        pieces = []
        for key, parts in groupby(self.parts_of(table), lambda part: part.key):
            files = sorted((part.file for part in parts if part.file), key=lambda file: file.path)
            pieces.append(Piece(table, tuple(files), key) if files else self._kept_rows(table).piece(key))
        return pieces

    def commit_tables(self) -> dict[str, WrittenTable]:
        """Commit a Delta version of each table. Our own readers see none of them until a manifest names it."""
        last_manifest = self._previous.manifest if self._previous else None
        require_unchanged(self._place, self._stage.writes, last_manifest)
        if last_manifest:  # look at its tables afresh, since another tool may have compacted them meanwhile
            self._previous = Published(self._place, last_manifest)
        return {table: self._commit(table) for table in self._stage.writes}

    def publish(self, manifest: Manifest) -> None:
        """Move the files into place, write the manifest, and delete what only the last run needed."""
        owned = Owned(self._place.root)
        drafts = {name: draft for name, draft in self.files.items() if draft}
        if drafts:
            # These keep their names, so the old manifest must not vouch for a mix of old and new ones.
            filesystem.delete(self._place.manifest_path)
        for name, draft in drafts.items():
            owned.put(name, draft)
        self._place.save(manifest)
        if self._previous:
            self._delete_superseded(self._previous.manifest, owned)

    def discard(self) -> None:
        """Delete every file that this run has written."""
        for draft in filter(None, self.files.values()):
            filesystem.delete(draft)
        for folder in map(self._place.folder, self._stage.writes):
            for name in filesystem.names_in(folder):
                is_of_this_run = OUR_NAME.fullmatch(name) and f"-{self._outputs.run_id}-" in name
                if is_of_this_run:
                    filesystem.delete(filesystem.join(folder, name))

    def _commit(self, table: str) -> WrittenTable:
        parts = self.parts_of(table)
        new_files = dict.fromkeys(part.file for part in parts if part.file)  # several parts may share a file
        kept_files = self._kept_files(table, {part.key for part in parts if not part.file})
        version, identity = delta.commit(table, self._place.folder(table), [*kept_files, *new_files])
        # From here on, the Delta log says where the rows lie.
        parts = joined_by_key(replace(part, file=None) for part in parts)
        return WrittenTable(
            version=version,
            rows=sum(part.rows for part in parts),
            digest=table_digest(parts),
            parts=parts,
            identity=identity,
        )

    def _kept_rows(self, table: str) -> Stored:
        if table in self.salvaged:
            return self.salvaged[table]
        return self._previous.stored(table) if self._previous else Stored(table, version=None, files=())

    def _kept_files(self, table: str, keys: set[str]) -> list[DataFile]:
        """Find the files that hold these keys' rows. One that holds other rows too is written again without them."""
        if not keys:
            return []
        stored = self._kept_rows(table)
        unchanged: list[DataFile] = []
        to_rewrite: list[DataFile] = []
        for file in stored.files:
            keys_in_file = stored.rows_by_key([file]).keys()
            if keys_in_file <= keys:
                unchanged.append(file)
            elif keys_in_file & keys:
                to_rewrite.append(file)
        small = [file for file in unchanged if file.size < _SMALL_BYTES]
        if table in _TABLES_TO_COMPACT and len(small) > _MOST_SMALL_FILES:
            unchanged = [file for file in unchanged if file.size >= _SMALL_BYTES]
            to_rewrite += small
        return unchanged + self._rewrite(table, to_rewrite, keys)

    def _rewrite(self, table: str, files: list[DataFile], keys: set[str]) -> list[DataFile]:
        writer = self._outputs.part(table, key="", prefix="mixed")
        for rows in Piece(table, tuple(files)).stream():
            writer.write(with_keys(rows, table, keys))
        return [part.file for part in writer.close() if part.file]

    def _delete_superseded(self, last_manifest: Manifest, owned: Owned) -> None:
        for name in set(last_manifest.files) - self.files.keys():
            owned.delete(name)
        for table in last_manifest.written.values():
            for part in table.parts:
                if part.file:  # only format 1 has parts outside any Delta table
                    filesystem.delete(part.file.path)
