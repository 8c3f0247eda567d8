"""Delta tables, whose logs say what they hold. Other tools may compact and vacuum them, and change their rows.

deltalake is imported only where it is needed, since that takes time.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from newsalpha.storage import filesystem, s3
from newsalpha.storage.commits import LOG, SIGNATURE, Author, read_commit, state_of_log, versions_in
from newsalpha.storage.files import DataFile, bounded_columns, opened
from newsalpha.storage.footers import Extremes
from newsalpha.storage.keys import key_rank
from newsalpha.storage.schemas import SCHEMAS

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from deltalake.transaction import AddAction

__all__ = ["LOG", "History", "commit", "files_at", "history", "identity", "names_at", "state_of_log", "versions_in"]


@dataclass(frozen=True)
class History:
    """What has happened to a table since the version that a manifest pins."""

    same_rows: int  # the last version that holds the pinned one's rows, however they are stored
    latest: int
    foreign_change: str | None  # the first change to its rows by another tool, unless that was restored


def history(folder: str, pinned: int | None) -> History | None:
    """Go through the commits after the pinned version. Return None if there is no table.

    Without a pinned version, all of our own commits count as published.
    """
    versions = versions_in(folder)
    if not versions:
        return None
    later_versions = [version for version in versions if pinned is None or version > pinned]
    same_rows = pinned or 0
    foreign_change = None
    before_foreign_change = 0
    has_unpublished_commit = False
    for version in later_versions:
        this = read_commit(folder, version)
        is_foreign = this.author is Author.ANOTHER_TOOL
        if this.author is Author.NEWSALPHA:
            has_unpublished_commit = pinned is not None  # its run was killed before it wrote its manifest
        elif is_foreign and foreign_change is None:
            foreign_change = f"version {version}, {this.operation}"
            before_foreign_change = version - 1
        elif is_foreign and this.operation == "RESTORE":
            is_undone = names_at(folder, version) == names_at(folder, before_foreign_change)
            if is_undone:
                foreign_change = None
        if foreign_change is None and not has_unpublished_commit:
            same_rows = version
    return History(same_rows=same_rows, latest=versions[-1], foreign_change=foreign_change)


def names_at(folder: str, version: int) -> set[str] | None:
    """Name the files of a version. Return None if the log does not hold that version."""
    actions = _add_actions(folder, version)
    if actions is None:
        return None
    return {filesystem.base_name(unquote(str(path))) for path in actions["path"].to_pylist()}


def files_at(folder: str, table: str, version: int) -> list[DataFile] | None:
    """List the files of a version, in order of their keys. Return None if the log does not hold that version."""
    actions = _add_actions(folder, version)
    if actions is None:
        return None
    bounded = [name for name in bounded_columns(table) if f"min.{name}" in actions.column_names]
    bound_columns = [f"{end}.{name}" for name in bounded for end in ("min", "max")]
    rows = _without_zones(actions.select(["path", "size_bytes", "num_records", *bound_columns])).to_pylist()
    files = []
    for row, has_statistics in zip(rows, _have_statistics(actions), strict=True):
        file = DataFile.of_bounds(
            table,
            filesystem.join(folder, unquote(row["path"])),
            size=row["size_bytes"],
            rows=row["num_records"] or 0,
            bounds={name: Extremes(row[f"min.{name}"], row[f"max.{name}"]) for name in bounded},
        )
        if not has_statistics and _is_intact(file):  # format 1 logged none
            file = _described_by_footer(table, file)
        files.append(file)
    return sorted(files, key=lambda file: (key_rank(file.first_key), file.path))


def _add_actions(folder: str, version: int) -> pa.Table | None:
    """Read a row for each file of a version, with its statistics in columns such as `min.known_at`."""
    from deltalake.exceptions import DeltaError

    if version < 0:
        return None
    try:
        actions = _open(folder, version).get_add_actions(flatten=True)
        return pa.RecordBatchReader.from_stream(actions).read_all()  # pa.table would import pandas
    except DeltaError:
        may_be_the_network = not filesystem.is_local(folder) and version in versions_in(folder)
        if may_be_the_network:
            raise
        return None


def _without_zones(rows: pa.Table) -> pa.Table:
    """Leave times in UTC but drop their zone, for which pyarrow would import pandas in a run with nothing to do."""
    fields = [
        field.with_type(pa.timestamp("us")) if pa.types.is_timestamp(field.type) else field for field in rows.schema
    ]
    return rows.cast(pa.schema(fields))


def _have_statistics(actions: pa.Table) -> np.ndarray:
    """Tell for each file whether the log describes any of its columns. A table can be set to describe none."""
    null_counts = [actions[name] for name in actions.column_names if name.startswith("null_count.")]
    is_described = np.zeros(len(actions), bool)
    for counts in null_counts:
        is_described |= np.array(counts.is_valid().to_pylist(), bool)
    return is_described


def _is_intact(file: DataFile) -> bool:
    stat = filesystem.stat_of(file.path)
    return stat is not None and stat.size == file.size


def _described_by_footer(table: str, file: DataFile) -> DataFile:
    with opened(file.path) as parquet:
        return DataFile.of_footer(table, file.path, file.size, parquet.metadata)


def identity(folder: str, version: int | None) -> str | None:
    """Return a table's id, which differs if it is made anew in the same folder.

    Return None if the log does not reach this version.
    """
    versions = versions_in(folder)
    if not versions or versions[-1] < (version or 0):
        return None
    return _cached_identity(folder, state_of_log(folder))


@lru_cache(maxsize=256)
def _cached_identity(folder: str, state: str) -> str | None:
    """The log's state is only part of the cache's key."""
    from deltalake.exceptions import DeltaError

    try:
        return str(_open(folder).metadata().id)
    except DeltaError:
        return None


def commit(table: str, folder: str, files: Sequence[DataFile]) -> tuple[int, str]:
    """Make the table hold exactly these files, in one transaction. Return its version and its identity."""
    from deltalake import CommitProperties, Schema
    from deltalake.transaction import RemoveAction, create_table_with_add_actions

    schema = Schema.from_arrow(SCHEMAS[table])
    signed = CommitProperties(custom_metadata=SIGNATURE)
    now_ms = int(time.time() * 1000)
    if not versions_in(folder):
        create_table_with_add_actions(
            folder,
            schema,
            _additions(table, files, logged_names=(), now_ms=now_ms),
            name=table,
            storage_options=s3.delta_options(folder),
            commit_properties=signed,
        )
        return 0, str(identity(folder, 0))

    # The files are compared with the log and not with the last manifest, since a killed run can leave the two apart.
    log = _open(folder)
    logged_columns = {column.name for column in log.schema().fields}
    if new_columns := [column for column in schema.fields if column.name not in logged_columns]:
        log.alter.add_columns(new_columns, commit_properties=signed)  # an earlier release made the table
    logged_names = {unquote(filesystem.base_name(uri)) for uri in log.file_uris()}
    unwanted_names = logged_names - {file.name for file in files}
    additions = _additions(table, files, logged_names, now_ms)
    removals = [RemoveAction(name, data_change=True, deletion_timestamp=now_ms) for name in unwanted_names]
    if additions or removals:
        actions: list[AddAction | RemoveAction] = [*additions, *removals]
        log.create_write_transaction(actions, mode="append", schema=log.schema(), commit_properties=signed)
        log.update_incremental()
    return log.version(), str(log.metadata().id)


def _additions(table: str, files: Sequence[DataFile], logged_names: Collection[str], now_ms: int) -> list["AddAction"]:
    """Make an action for each file that the log lacks, or whose statistics it lacks."""
    from deltalake.transaction import AddAction

    additions = []
    for file in files:
        is_new = file.name not in logged_names
        if not (is_new or file.statistics):
            continue
        # An old file comes without statistics, and must be added again if a killed run had removed it.
        statistics = file.statistics or _described_by_footer(table, file).statistics
        additions.append(
            AddAction(
                path=file.name,
                size=file.size,
                partition_values={},
                modification_time=now_ms,
                data_change=is_new,
                stats=str(statistics),
            )
        )
    return additions


def _open(folder: str, version: int | None = None) -> "DeltaTable":
    from deltalake import DeltaTable

    return DeltaTable(folder, version, storage_options=s3.delta_options(folder))
