"""Whatever changes, a rerun does little and ends as a run from scratch does."""

import gzip
import json
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest
from deltalake import DeltaTable

from newsalpha import InputError, Study
from newsalpha.corpus.documents import months
from newsalpha.engine.lease import lease
from newsalpha.models.training.protocol import Protocol
from newsalpha.tools.synth.write import write_synthetic
from tests.helpers import archive_text, assert_same_tables, delta_rows, facts, inputs_copy, put, study_file


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return Study.load(write_synthetic(tmp_path_factory.mktemp("small"), 2500, 0.6, seed=3, months=9, companies=12))


def edit_csv(path, change):
    table = pd.read_csv(path, dtype=str)
    change(table).to_csv(path, index=False)


def change_something(folder, spare, rng, overrides):
    archive = sorted(folder.glob("archive/*"))
    kind = rng.choice(["add", "remove", "rewrite", "late", "price", "halt", "index", "member", "as_of"])
    if kind == "add" and (waiting := sorted(spare.iterdir())):
        shutil.move(rng.choice(waiting), folder / "archive")
    elif kind == "remove":
        shutil.move(rng.choice(archive), spare)
    elif kind in ("rewrite", "late"):
        items = json.loads(gzip.decompress((file := rng.choice(archive)).read_bytes()))["Items"]
        some = [one | {"guid": f"{rng.random()}"} for one in items if rng.random() < 0.7]
        put(file if kind == "rewrite" else folder / "archive" / f"late-{rng.random()}.gz", archive_text(some))
    elif kind in ("price", "index"):
        edit_csv(
            folder / ("prices.csv" if kind == "price" else "index.csv"),
            lambda rows: rows.assign(close=rows.close.mask(rows.index == rng.randrange(len(rows)), "77")),
        )
    elif kind == "halt":
        edit_csv(folder / "prices.csv", lambda rows: rows.drop(rng.sample(range(len(rows)), 5)))
    elif kind == "member":
        edit_csv(folder / "members.csv", lambda rows: rows.drop(rng.sample(range(len(rows)), 2)))
    else:
        overrides["as_of"] = rng.choice([None, "2019-11-14T16:00:00Z", "2019-11-29T18:00:00Z", "2019-12-02T23:00:00Z"])


@pytest.mark.parametrize("seed", range(4))
def test_any_changes_end_in_the_tables_of_a_run_from_scratch(small, tmp_path, seed):
    rng, path = random.Random(seed), inputs_copy(small, tmp_path / "inputs")
    overrides = {
        "ingest.missing_files": "remove",
        "labels.baseline": "jensen",
        "split.refit_sessions": 25,
        "novelty": seed % 2 == 1 or None,
    }
    (spare := tmp_path / "spare").mkdir()
    shutil.move(max(path.parent.glob("archive/*")), spare)
    Study.load(path, overrides=overrides).run()
    for step in range(4):
        for _ in range(rng.randint(1, 3)):
            change_something(path.parent, spare, rng, overrides)
        rerun, scratch = (Study.load(path, out, overrides).run() for out in (None, tmp_path / f"scratch-{step}"))
        assert_same_tables(rerun, scratch)
        assert rerun.summary() | {"provenance": 0} == scratch.summary() | {"provenance": 0}


def months_written_by(study):
    def names():
        return {
            table: {file.name for file in study.source(table).whole(table).files}
            for table in ("documents", "labels", "features")
        }

    before = names()
    study.run()
    return {table: sorted(name[:7] for name in now - before[table]) for table, now in names().items()}


def test_a_new_month_fits_no_model_and_rewrites_no_earlier_month(small, tmp_path, monkeypatch):
    path = inputs_copy(small, tmp_path / "inputs")
    december = shutil.move(max(path.parent.glob("archive/*")), tmp_path)
    study = Study.load(path).run()
    shutil.move(december, path.parent / "archive")
    monkeypatch.delattr(Protocol, "_fit")
    assert {months[0] for months in months_written_by(study).values()} == {"2019-12"}
    assert facts(study, "ingest")["files_read"] == 1


def test_a_corrected_price_redoes_only_the_labels_that_can_see_it(small, tmp_path):
    path = inputs_copy(small, tmp_path / "inputs")
    study = Study.load(path).run()
    edit_csv(
        path.with_name("prices.csv"), lambda rows: rows.assign(close=rows.close.mask(rows.date == "2019-05-15", "77"))
    )
    seen = [f"2019-{month:02}" for month in range(5, 11)]  # the 100 sessions of a rolling mean
    assert months_written_by(study) == {"documents": [], "labels": seen, "features": seen}


def test_a_later_as_of_redoes_only_the_months_between(small, tmp_path):
    Study.load(study_file(small), tmp_path, {"as_of": "2019-11-14T16:00:00Z"}).run()
    assert months_written_by(Study.load(study_file(small), tmp_path, {"as_of": "2019-11-15T16:00:00Z"}))[
        "documents"
    ] == ["2019-11"]


@pytest.mark.parametrize("shortcuts", [[], ["last_version"]])
def test_sparks_shuffle_gives_the_same_tables(spark, small, tmp_path, monkeypatch, shortcuts):
    direct = Study.load(study_file(small), tmp_path / "direct", {"shortcuts": shortcuts}).run("documents")
    monkeypatch.setattr(months, "MAX_JOB_BYTES", 0)
    monkeypatch.setattr(months, "SHARE_BYTES", direct.source("stories").parts("stories")[0].size // 4)
    monkeypatch.delattr(months, "_run_job")
    assert_same_tables(
        Study.load(study_file(small), tmp_path / "shuffled", {"shortcuts": shortcuts}).run("documents"),
        direct,
        ["mentions", "documents", "topics"],
    )


@pytest.mark.parametrize("store", [None, "store"])
def test_clean_frees_old_files_and_spares_what_is_named(small, tmp_path, store):
    path = inputs_copy(small, tmp_path / "inputs")
    study = Study.load(path, overrides={"store": store}).run()
    edit_csv(
        path.with_name("prices.csv"), lambda rows: rows.assign(close=rows.close.mask(rows.date == "2019-05-15", "77"))
    )
    mine, draft = (
        put(f"{study.out}/tables/prices/mine.parquet", "mine"),
        put(f"{study.out}/.report.html.{'0' * 32}", "half"),
    )
    study.run("market")
    # The later manifests still name the old prices, but not their copy by year.
    assert {path for path in study.clean(dry_run=True) if "/entry_prices/" not in path} == {draft}
    freed = study.run().clean()
    assert {"prices", "labels", "returns"} <= {Path(file).parent.name for file in freed}
    assert [Path(file).exists() for file in (mine, draft, *freed)] == [True, False] + [False] * len(freed)
    assert len(list(Path(study.out, "tables", "labels").glob("*.parquet"))) == len(
        DeltaTable(f"{study.out}/tables/labels").file_uris()
    )
    assert len(delta_rows(study, "labels")) == len(study.table("labels"))
    assert_same_tables(study, Study.load(path, tmp_path / "scratch").run())


def test_a_second_run_in_one_folder_is_refused_until_the_first_ends(copy):
    study = copy()
    with lease(study.out), pytest.raises(InputError, match="another run is writing here .process"):
        study.run()
    study.run()
