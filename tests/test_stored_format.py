"""Output that a release stored must open in every later one. The files in formats/ are never edited, only added to."""

import json

import numpy as np
import pytest

from newsalpha.core.manifest import Place, Published
from newsalpha.core.schemas import FORMAT_VERSION, SCHEMAS
from newsalpha.models import load_model
from tests.helpers import ROOT

FORMATS = ROOT / "tests" / "formats"


def test_a_change_of_schema_comes_with_a_new_format_version():
    stored = json.loads((FORMATS / str(FORMAT_VERSION) / "schemas.json").read_text())
    assert {table: " ".join(f"{column.name}:{column.type}" for column in SCHEMAS[table]) for table in stored} == stored


def test_a_stage_in_format_1_opens():
    place = Place(str(FORMATS / "1"), "backtest")
    published = Published(place, place.load())
    assert place.is_whole(published.manifest)
    assert {table: len(published.read(table)) for table in published.manifest.written} == {
        table: written.rows for table, written in published.manifest.written.items()
    }


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*/models/*")), ids=lambda path: path.stem)
def test_a_stored_model_predicts_what_it_did(path):
    expected = json.loads((path.parent.parent / "predictions.json").read_text())
    np.testing.assert_allclose(load_model(str(path)).predict_proba(expected["texts"]), expected[path.stem], atol=1e-5)
