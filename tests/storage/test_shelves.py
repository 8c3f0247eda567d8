import numpy as np
import pyarrow as pa
import pytest

from newsalpha.storage import shelves
from newsalpha.storage.shelves import Shelves


@pytest.mark.parametrize("memory_bytes", [0, 2000, 1 << 30], ids=["on disk", "partly", "in memory"])
def test_rows_come_out_by_key_and_in_the_order_in_which_they_were_put(monkeypatch, memory_bytes):
    monkeypatch.setattr(shelves, "MEMORY_BYTES", memory_bytes)
    monkeypatch.setattr(shelves, "_SHELF_ROWS", 50)
    keys = np.random.default_rng(0).choice([0, 1, 5, 300, 70_000], 500)
    rows = pa.table({"key": keys, "place": np.arange(500), "mark": [None] * 210 + ["late"] * 290})
    with Shelves("key") as store:
        for start in range(0, 500, 30):
            store.put(rows.slice(start, 30).select(["key", "place"] if start < 210 else rows.column_names))
        ranges = store.ranges(150)
        taken = [store.take(keys).sort_by("key") for keys in ranges]
    assert [keys.start for keys in ranges] == [0, *(keys.stop for keys in ranges[:-1])]
    assert len(ranges) == 3
    assert pa.concat_tables(taken).equals(rows.sort_by("key"))
