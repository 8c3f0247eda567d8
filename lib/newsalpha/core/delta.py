"""The Delta log. Parts stay invisible to every reader until they are committed here."""

import json
import time
from collections.abc import Sequence

from newsalpha.core import storage
from newsalpha.core.parts import Part
from newsalpha.core.schemas import SCHEMAS


def commit(table: str, folder: str, parts: Sequence[Part]) -> int:
    """Make the table hold exactly these parts, in one transaction, and return its version."""
    from deltalake import DeltaTable, Schema
    from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

    options = storage.delta_options(folder)
    schema = Schema.from_arrow(SCHEMAS[table])
    now = int(time.time() * 1000)
    adds = {p.name: AddAction(p.name, p.size, {}, now, True, json.dumps({"numRecords": p.rows})) for p in parts}
    if not has_commit(storage.names_in(storage.join(folder, "_delta_log"))):
        create_table_with_add_actions(folder, schema, list(adds.values()), name=table, storage_options=options)
        return 0

    # Compared with the log and not with the last manifest, since a killed run can leave the two apart.
    log = DeltaTable(folder, storage_options=options)
    present = {storage.base_name(uri) for uri in log.file_uris()}
    actions: list[AddAction | RemoveAction] = [add for name, add in adds.items() if name not in present]
    actions += [RemoveAction(name, data_change=True, deletion_timestamp=now) for name in present - adds.keys()]
    if actions:
        log.create_write_transaction(actions, mode="append", schema=schema)
        log.update_incremental()
    return log.version()


def files_of(folder: str, versions: Sequence[int | None]) -> set[str]:
    """The files of those versions that the table has. None stands for its latest."""
    from deltalake import DeltaTable

    log = storage.names_in(storage.join(folder, "_delta_log"))
    known = [
        version for version in versions if f"{version or 0:020}.json" in log or version is None and has_commit(log)
    ]
    tables = (DeltaTable(folder, version, storage_options=storage.delta_options(folder)) for version in known)
    return {storage.base_name(uri) for table in tables for uri in table.file_uris()}


def has_commit(log: set[str]) -> bool:
    """A first commit that was killed leaves a folder with only its draft."""
    return any(name.endswith(".json") for name in log)
