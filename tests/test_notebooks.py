import os
import shutil

import nbformat
import pytest
from nbclient import NotebookClient

from tests.helpers import BIN, ROOT


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_to_a_report(path, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    (tmp_path / "notebooks").mkdir()
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    notebook = NotebookClient(
        nbformat.read(path, 4), timeout=300, resources={"metadata": {"path": tmp_path / "notebooks"}}
    ).execute()
    assert "error:" not in "".join(
        output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ())
    )
    assert list(tmp_path.glob("out/notebooks/*/out/*/report.html"))
