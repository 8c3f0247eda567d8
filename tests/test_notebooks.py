import os
import shutil
from textwrap import dedent

import nbformat
import pytest
from nbclient import NotebookClient

from tests.helpers import BIN, ROOT

# What a notebook's text tells its reader to expect. Each runs as a last cell.
CLAIMS = {
    "questions": """
        wires = study.by("wire")
        assert wires.ic_low["scoops"] > 0 and wires.ic_low["recaps"] < 0 < wires.ic_high["recaps"]
        thirds = study.by("liquidity")
        assert thirds.ic_low.max() < thirds.ic_high.min()
        effect = study.decay()
        assert effect.from_entry_high[1] < effect.from_entry_low[3]
        assert effect.from_entry_low[5] < effect.from_entry_bps[3] < effect.from_entry_high[5]
        assert variants.attrs["best"] == "backtest.hold=3"
        assert 0 < capacity["capital"] < capacity["break_even_capital"]
        assert study.summary()["rival"]["model_adds"] and study.summary()["rival"]["signal_adds"]
    """,
}


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_to_a_report(path, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    (tmp_path / "notebooks").mkdir()
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(path, 4)
    if path.stem in CLAIMS:
        notebook.cells.append(nbformat.v4.new_code_cell(dedent(CLAIMS[path.stem])))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path / "notebooks"}}).execute()
    assert "error:" not in "".join(
        output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ())
    )
    assert list(tmp_path.glob("out/notebooks/*/out/*/report.html"))
