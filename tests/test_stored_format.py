"""Output that a release stored must open in every later one. The files in formats/ are never edited, only added to."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable

from newsalpha import Study, __version__
from newsalpha.engine.manifest import Place
from newsalpha.engine.published import Published
from newsalpha.models import load_model
from newsalpha.settings import Settings
from newsalpha.stages import PIPELINE
from newsalpha.storage.parts import digest_of
from newsalpha.storage.schemas import FORMAT_VERSION, SCHEMAS
from tests.helpers import ROOT, facts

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
        stage.name: [digest_of(settings.dump(stage.settings)), list(stage.reads)] for stage in PIPELINE if stage.shared
    }
    assert {name: now[name] for name in pinned["stages"]} == pinned["stages"]


def test_a_stage_in_format_1_opens():
    place = Place(str(FORMATS / "1"), "backtest")
    published = Published(place, place.load())
    assert published.is_whole()
    assert {table: len(published.read(table)) for table in published.manifest.written} == {
        table: written.rows for table, written in published.manifest.written.items()
    }


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*/models/*")), ids=lambda path: path.stem)
def test_a_stored_model_predicts_what_it_did(path):
    expected = json.loads((path.parent.parent / "predictions.json").read_text())
    np.testing.assert_allclose(load_model(str(path)).predict_proba(expected["texts"]), expected[path.stem], atol=1e-5)


@pytest.mark.parametrize("output", sorted(FORMATS.glob("*/output-*.tar.xz")), ids=lambda path: path.name)
def test_a_whole_output_of_an_earlier_format_opens_and_reruns(tmp_path, output):
    """Each is a synthetic project, run by that commit, with six of its nine raw files deleted and their rows kept.

    To keep it small, the plotting library was cut from its report.
    """
    with tarfile.open(output) as archive:
        archive.extractall(tmp_path, filter="data")
    study = Study.load(tmp_path / "study" / "study.yaml")
    for manifest in Path(study.out, "manifests").iterdir():
        for table, written in json.loads(manifest.read_text())["written"].items():
            assert len(study.table(table)) == written["rows"], table
    assert study.summary()["verdict"]["text"]
    stories, documents = study.table("stories"), study.table("features")
    stored = study.table("predictions").query("headline and part == 'test'")[["document_id", "p_up"]].merge(documents)
    if output.parent.name != "1":
        stored = stored.merge(study.table("covariates"))
    np.testing.assert_allclose(study.model().predict_proba(stored)[:, 2], stored.p_up, atol=1e-9)
    assert (stories.source.nunique(), study.clean()) == (9, {})

    study.run().clean()
    pd.testing.assert_frame_equal(study.table("stories"), stories)
    assert study.table("features").document_id.equals(documents.document_id)
    assert (facts(study, "ingest")["files_read"], facts(study, "ingest")["outdated"]) == (0, [])
    assert study.summary()["version"] == __version__
    assert not list(Path(study.out).glob("features/*"))
    assert (
        pa.table(DeltaTable(f"{study.out}/tables/stories").get_add_actions(flatten=True))["min.known_at"].null_count
        == 0
    )
