import pyarrow as pa
import pytest
from deltalake import DeltaTable

from newsalpha.storage import delta
from newsalpha.storage.files import Piece
from newsalpha.storage.parts import PartWriter
from newsalpha.storage.schemas import SCHEMAS


@pytest.mark.parametrize(
    "properties",
    [{"delta.dataSkippingNumIndexedCols": "0"}, {"delta.dataSkippingStatsColumns": "count"}],
    ids=["none", "not of the key"],
)
def test_files_are_listed_whatever_statistics_another_tool_asks_for(tmp_path, properties):
    folder = str(tmp_path)
    writer = PartWriter("corpus", folder, key="2019-03", run_id="0123abcd")
    writer.write(pa.table({"month": ["2019-03"], "kind": ["words"], "value": [1], "count": [2]}))
    [part] = writer.close()
    delta.commit("corpus", folder, [part.file])

    DeltaTable(folder).alter.set_table_properties(properties)

    [file] = delta.files_at(folder, "corpus", version=1)
    assert (file.path, file.rows) == (part.file.path, 1)
    assert file.first_key <= "2019-03" <= file.last_key
    assert delta.names_at(folder, version=1) == {part.file.name}


def test_a_table_of_an_earlier_release_gains_the_new_columns(tmp_path, monkeypatch):
    def written(rows):
        writer = PartWriter("symbols", str(tmp_path), key="", run_id="0123abcd")
        writer.write(pa.table(rows))
        return writer.close()[0].file

    old = written({"symbol": ["A"]})
    delta.commit("symbols", str(tmp_path), [old])
    monkeypatch.setitem(SCHEMAS, "symbols", SCHEMAS["symbols"].insert(0, pa.field("added", pa.int64())))
    new = written({"symbol": ["B"], "added": [1]})
    delta.commit("symbols", str(tmp_path), [old, new])

    expected = [{"symbol": "A", "added": None}, {"symbol": "B", "added": 1}]
    assert Piece("symbols", (old, new)).read_in_order().to_pylist() == expected
    as_others_read_it = pa.table(DeltaTable(tmp_path).to_pyarrow_table(engine="datafusion"))
    assert sorted(as_others_read_it.to_pylist(), key=lambda row: row["symbol"]) == expected
