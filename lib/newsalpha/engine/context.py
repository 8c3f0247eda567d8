"""What a stage's function is given: its settings, its inputs, its last output, and a draft of its next."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
import pyarrow as pa

from newsalpha.core.version import code_version
from newsalpha.engine.draft import Draft
from newsalpha.engine.manifest import Manifest, Place, TableVersion
from newsalpha.engine.published import Published, Stored
from newsalpha.engine.stage import Stage
from newsalpha.engine.tables import Tables
from newsalpha.engine.tasks import Engine
from newsalpha.engine.writers import Outputs
from newsalpha.settings import Settings
from newsalpha.storage import filesystem
from newsalpha.storage.files import Piece
from newsalpha.storage.parts import Part, content_digest, digest_of
from newsalpha.storage.schemas import FORMAT_VERSION, conform


class Context(Tables):
    """One run of one stage. It can read only the settings and the tables that the stage declares."""

    def __init__(
        self,
        *,
        stage: Stage,
        settings: Settings,
        place: Place,
        upstream: Mapping[str, Published],
        writers: Mapping[str, str],
        engine: Engine,
        home: str,
        answers_folder: str,
    ) -> None:
        self.stage = stage
        self.home = home  # the study's output folder; with a store, the stage's own is another
        self.answers_folder = answers_folder
        self.upstream = upstream  # the output of each earlier stage that it depends on, by the stage's name
        self._writers = writers  # for each table that it reads, the name of the stage that writes it
        self.engine = engine

        settings = settings.with_shortcuts_among(stage.shortcuts)
        self.settings = settings.only(stage.settings)
        self.declared = settings.dump(stage.settings)
        self.input_files = {pattern: filesystem.find(pattern) for pattern in settings.paths(stage.settings)}
        self.fingerprint = self._fingerprint()

        last_manifest = place.load()
        self.previous = Published(place, last_manifest) if last_manifest else None  # it may be damaged
        self.last_elsewhere: Published | None = None  # the stage's last output, if that lies in another folder

        self.outputs = Outputs(place)
        self.notices: list[str] = []  # shown to the user when the stage ends
        self._facts: dict[str, Any] = {}
        self._draft = Draft(stage, self.outputs, self.previous)

    # What the stage reads

    def source(self, table: str) -> Published:
        if table not in self.stage.reads:
            raise KeyError(f"stage {self.stage.name} does not declare that it reads {table}")
        return self.upstream[self._writers[table]]

    def has(self, table: str) -> bool:
        return table in self.stage.reads

    def parts_by_key(self, table: str) -> dict[str, list[Part]]:
        """Group an input table's parts by their month or source file."""
        grouped = defaultdict(list)
        for part in self.source(table).parts(table):
            grouped[part.key].append(part)
        return dict(grouped)

    def _version(self, table: str) -> TableVersion:
        written = self.source(table).manifest.written[table]
        return TableVersion(written.version, written.rows, written.digest)

    # What is left to do

    def digest(self, *tables: str, without: Sequence[str] = ("as_of",)) -> str:
        """Hash the stage's version and settings, and the content of these input tables.

        `as_of` is left out by default, since it bears only on some months.
        """
        settings = {key: value for key, value in self.declared.items() if key not in without}
        return digest_of(self.stage.version, settings, [self._version(table).digest for table in tables])

    def _fingerprint(self) -> str:
        """Hash all that decides the stage's output. It runs again when this changes."""
        # Whole manifests, since a run can end in the same tables with other facts, such as a longer list of trials.
        earlier_runs = [published.manifest for published in self.upstream.values()] if self.stage.reads_facts else []
        fingerprint = digest_of(self.digest(*self.stage.reads, without=()), self.input_files, earlier_runs)
        added_versions = self.stage.added_versions(self.settings) if self.stage.added_versions else None
        return digest_of(fingerprint, added_versions) if added_versions else fingerprint

    def is_current(self) -> bool:
        """Tell whether the last output is whole, and is what a run would give again."""
        last = self.previous
        if last is None or last.manifest.format_version != FORMAT_VERSION:
            return False
        return last.manifest.fingerprint == self.fingerprint and last.is_whole() and last.is_latest()

    def damage(self) -> list[str]:
        """Describe the damage to the last run's tables, in a sentence for each."""
        if self.previous is None:
            return []
        tables = map(self.previous.stored, self.stage.writes)
        return [f"The table {stored.table} was damaged: {stored.damage}." for stored in tables if stored.damage]

    def keep_current(self, digests: dict[str, str]) -> dict[str, str]:
        """Keep the last run's intact parts whose key still has this digest, and return the keys left to do."""
        last = self.previous
        if last is None:
            return dict(digests)
        earlier = [part for table in self.stage.writes for part in last.parts(table)]
        damaged = {key for table in self.stage.writes for key in last.damaged_keys(table)}
        kept = [part for part in earlier if digests.get(part.key) == part.digest and part.key not in damaged]
        self.add(kept)
        done = {part.key for part in kept}
        return {key: digest for key, digest in digests.items() if key not in done}

    def months_due(self, table: str, shared_digest: str) -> tuple[dict[str, str], list[Part]]:
        """For a stage that follows `table` month by month, return the months left to do and its parts for them."""
        months = self.parts_by_key(table)
        digests = {month: digest_of(shared_digest, [part.digest for part in parts]) for month, parts in months.items()}
        due = self.keep_current(digests)
        return due, [part for month in due for part in months[month]]

    # What the stage writes

    def write(self, table: str, rows: pa.Table) -> None:
        """Replace a whole table with rows that are on the driver."""
        rows = conform(rows, table)
        writer = self.outputs.part(table, key="")
        with ThreadPoolExecutor(1) as pool:
            digest = pool.submit(content_digest, rows)
            writer.write(rows)
            self.add(writer.close(digest.result()))

    def add(self, parts: Iterable[Part]) -> None:
        """Add parts that tasks have written, or that are kept from the last run."""
        self._draft.parts += parts

    def keep_from(self, stored: Stored) -> None:
        """Take a table's kept parts from these files, and not from those that the last run published."""
        self._draft.salvaged[stored.table] = stored

    def write_file(self, name: str, content: bytes | None) -> None:
        """Add a file beside the tables. Without content, the last run's file of this name is kept."""
        self._draft.add_file(name, content)

    def write_facts(self, facts: msgspec.Struct) -> None:
        """Leave a record of counts and choices in the manifest, for later stages and the report."""
        self._facts = msgspec.to_builtins(facts)

    def written(self, table: str) -> list[Part]:
        """List the parts that a table has so far, in order."""
        return self._draft.parts_of(table)

    def written_pieces(self, table: str) -> list[Piece]:
        """Open the parts that a table has so far, to read them before they are published."""
        return self._draft.pieces_of(table)

    def publish(self) -> None:
        """Commit the tables, and then write the manifest that makes them the stage's output."""
        written = self._draft.commit_tables()
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            stage=self.stage.name,
            logic_version=self.stage.version,
            code_version=code_version(),
            fingerprint=self.fingerprint,
            settings=self.declared,
            read={table: self._version(table) for table in self.stage.reads},
            written=written,
            files=sorted(self._draft.files),
            facts=self._facts,
        )
        self._draft.publish(manifest)

    def discard(self) -> None:
        """Remove the files of a run that failed before it committed any."""
        self._draft.discard()
