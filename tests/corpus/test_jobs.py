"""How the stages divide their work, and what they send to each task."""

import pickle
import shutil

import numpy as np
import pytest

from newsalpha import Study
from newsalpha.corpus import jobs
from newsalpha.corpus.documents import months
from newsalpha.engine import scans
from newsalpha.engine.tasks import Engine
from newsalpha.storage import parts
from tests.benchmarks.prices import write_study
from tests.helpers import assert_same_tables, facts, inputs_copy, study_file

BY_MONTH = ["story_words", "novelty", "mentions", "documents", "topics", "labels", "outcomes", "covariates", "features"]
WITH_NOVELTY = {"novelty": {"min_novelty": 0.8}}


@pytest.fixture(scope="module")
def in_one_job(planted, tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(jobs, "_JOBS_PER_CORE", 1)
        monkeypatch.setattr(jobs, "CORES", 1)
        return Study.load(study_file(planted), tmp_path_factory.mktemp("whole"), WITH_NOVELTY).run("features")


def files_of(study, table):
    return {file.name for file in study.source(table).whole(table).files}


def test_heavy_months_are_shared_among_tasks_and_give_the_same_tables(planted, in_one_job, tmp_path, monkeypatch):
    monkeypatch.setattr(months, "SHARE_BYTES", planted.source("stories").parts("stories")[0].size // 2)
    monkeypatch.setattr(jobs, "CORES", 100)
    monkeypatch.setattr(scans, "JOB_BYTES", 10_000)
    monkeypatch.setattr(parts, "BATCH_BYTES", 1)
    shared = Study.load(study_file(planted), tmp_path, WITH_NOVELTY).run("features")

    assert_same_tables(shared, in_one_job, BY_MONTH)
    assert all(facts(shared, stage) == facts(in_one_job, stage) for stage in ("documents", "labels"))
    month, whole_month = (study.source("features").pieces("features")[1] for study in (shared, in_one_job))
    rows = np.arange(0, whole_month.files[0].rows, 7)
    taken = [text for texts in month.take("tokens", rows) for text in texts.to_pylist()]
    assert taken == whole_month.read_in_order(["tokens"])["tokens"].take(rows).to_pylist()
    for table in set(BY_MONTH) - {"novelty"}:
        assert len(files_of(shared, table)) > 1.5 * len(files_of(in_one_job, table)), table


def test_a_new_month_is_the_only_one_whose_novelty_is_scored(planted, in_one_job, tmp_path):
    path = inputs_copy(planted, tmp_path / "inputs")
    december = shutil.move(max(path.parent.glob("archive/*")), tmp_path)
    study = Study.load(path, overrides=WITH_NOVELTY).run("novelty")
    before = files_of(study, "novelty")
    shutil.move(december, path.parent / "archive")
    study.run("novelty")
    assert min(files_of(study, "novelty") - before).startswith("2019-12")
    assert_same_tables(study, in_one_job, ["novelty"])

    min(path.parent.glob("archive/*")).unlink()
    overrides = WITH_NOVELTY | {"ingest.missing_files": "remove"}
    rerun, fresh = (Study.load(path, out, overrides).run("novelty") for out in (None, tmp_path / "fresh"))
    assert_same_tables(rerun, fresh, ["novelty"])


def test_what_a_task_is_sent_does_not_grow_with_the_prices(tmp_path, monkeypatch):
    studies = [Study.load(write_study(tmp_path / str(count), count, years=2)).run("documents") for count in (5, 200)]
    sent = []
    run = Engine.run

    def measured(self, function, jobs, size):
        sent.append(len(pickle.dumps(function)) + max(len(pickle.dumps(job)) for job in jobs))
        return run(self, function, jobs, size)

    monkeypatch.setattr(Engine, "run", measured)
    for study in studies:
        study.run("labels").run_stage("covariates")
    labels, covariates, more_labels, more_covariates = sent
    # The added prices take 780,000 bytes.
    assert (more_labels, more_covariates) == pytest.approx((labels, covariates), abs=2000)
