"""Output that a release stored must open in every later one. The files in formats/ are never edited, only added to."""

import json

import numpy as np
import pytest

from newsalpha.core.manifest import Place, Published
from newsalpha.core.parts import digest_of
from newsalpha.core.schemas import FORMAT_VERSION, SCHEMAS
from newsalpha.models import load_model
from newsalpha.settings import Settings
from newsalpha.stages import STAGES
from tests.helpers import ROOT

FORMATS = ROOT / "tests" / "formats"


def test_a_change_of_schema_comes_with_a_new_format_version():
    files = (FORMATS / str(FORMAT_VERSION)).glob("schemas*.json")
    stored = {table: columns for path in files for table, columns in json.loads(path.read_text()).items()}
    assert {table: " ".join(f"{c.name}:{c.type}" for c in schema) for table, schema in SCHEMAS.items()} == stored


def test_a_stores_folders_keep_their_names():
    """They are named by these, so a new key must not show in them at its default."""
    pinned = json.loads((FORMATS / "1" / "store-names.json").read_text())
    settings = Settings.model_validate(pinned["study"])
    now = {
        stage.name: [digest_of(settings.dump(stage.settings)), list(stage.reads)] for stage in STAGES if stage.shared
    }
    assert {name: now[name] for name in pinned["stages"]} == pinned["stages"]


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
