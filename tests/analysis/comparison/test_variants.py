"""Variants of a study, and comparisons of many runs, as users call them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from newsalpha import InputError, Study, compare
from newsalpha.analysis.comparison.grid import points_of, read_grids
from newsalpha.cli import main
from tests.analysis.comparison.contests import Contest
from tests.helpers import assert_same_tables, inputs_copy, put, study_file

GRIDS = [{"backtest.hold": [1, 7], "backtest.cost_bps": [5, 9]}, {"models": "naive_bayes"}]


def stages_run(capsys):
    """Read from the progress which stages each variant ran."""
    lines = [line for line in capsys.readouterr().err.splitlines() if line[0].isdigit()]
    return [line.rpartition(": ")[2] for line in lines]


def trials_of(study):
    return study.summary()["backtest"]["deflated_sharpe"]["trials"]


@pytest.fixture(scope="module")
def varied(planted, tmp_path_factory):
    study = Study.load(study_file(planted), shutil.copytree(planted.out, tmp_path_factory.mktemp("varied") / "out"))
    return study, study.variants(GRIDS)


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    """A study of a worthless signal. One variant is worthless too, and the other has skill but lacks a stock."""
    study, (worthless, skilled) = Contest(days=120, skill=0.3, variants=2).study(0, tmp_path_factory.mktemp("contest"))
    signals = [worthless, skilled[skilled.symbol != "S0000X"]]
    return study, signals, study.variants({"signals": signals})


def test_the_table_has_the_study_and_each_combination_that_differs_from_it(varied):
    study, table = varied
    assert table["backtest.hold"].to_dict() == {
        "the study": 1,
        "backtest.hold=1, backtest.cost_bps=9": 1,
        "backtest.hold=7, backtest.cost_bps=5": 7,
        "backtest.hold=7, backtest.cost_bps=9": 7,
        "models=naive_bayes": 1,
    }
    assert table.net_alpha_bps.iloc[0] == pytest.approx(study.summary()["backtest"]["net"]["alpha_bps"])
    assert pd.read_csv(Path(study.out, "variants.csv")).ic.tolist() == pytest.approx(table.ic.tolist())
    assert "different costs" in table.attrs["conclusion"]


def test_a_variant_of_a_study_of_frames_opens_with_nothing_left_to_run(tmp_path):
    study, _ = Contest(days=120, skill=0.3, variants=1).study(0, tmp_path)
    table = study.variants({"backtest.hold": 3, "backtest.cost_bps": 9})
    variant = study.variant({"backtest.cost_bps": 9, "backtest.hold": 3})
    assert variant.out == table.out.iloc[1]
    assert variant.summary()["verdict"]["headline"] in repr(variant)  # shown only while no stage is due


def test_a_varied_key_shows_its_default_where_it_is_not_set(tmp_path):
    study, _ = Contest(days=60, skill=0.3, variants=1).study(0, tmp_path)
    table = study.variants({"backtest.rebalance": 0.5, "backtest.costs": "flat"})
    assert table[["backtest.rebalance", "backtest.costs"]].to_numpy().tolist() == [[1, "by_stock"], [0.5, "flat"]]
    differing = compare(*table.out)["settings"]
    assert (list(differing["backtest.rebalance"]), list(differing["backtest.costs"])) == (
        [1, 0.5],
        ["by_stock", "flat"],
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backtest.hold": 7}, "No variant backtest.hold=7 has been run"),
        ({"signals": pd.DataFrame({"score": [1]})}, "the value of `signals` has no name"),
        ("backtest.hold=7", "give a value for each varied key"),
    ],
)
def test_only_a_variant_that_has_been_run_and_can_be_named_is_opened(contest, changes, message):
    study, _, _ = contest
    with pytest.raises(InputError, match=message):
        study.variant(changes)


def test_a_variant_has_the_tables_of_a_run_by_itself(varied, planted, tmp_path):
    _, table = varied
    changes = {"models": "naive_bayes", "sweep": {}}
    variant = Study.load(study_file(planted), table.out["models=naive_bayes"], changes)
    assert_same_tables(variant, Study.load(study_file(planted), tmp_path, changes).run("describe"))
    assert variant.model("zero_r").classes_.tolist() == ["down", "stable", "up"]


def test_every_report_counts_the_trials_of_all(varied):
    study, table = varied
    # The 24 rules of the study's own sweep, one more rule and one more model. Other costs are no trial.
    assert set(table.trials) == {26} == {trials_of(study)}
    assert table.deflated_sharpe.iloc[0] < study.summary()["backtest"]["deflated_sharpe"]["undeflated"]


def test_the_same_variants_again_run_nothing(varied, capsys):
    study, table = varied
    written = [Path(out, "report.html").stat().st_mtime_ns for out in table.out]
    pd.testing.assert_frame_equal(study.variants(GRIDS, progress=True), table)
    assert stages_run(capsys) == ["up to date"] * 4
    assert written == [Path(out, "report.html").stat().st_mtime_ns for out in table.out]


@pytest.mark.parametrize("store", [None, "store"])
def test_variants_share_stages_and_need_no_raw_news_that_the_study_has_read(planted, tmp_path, capsys, store):
    path = inputs_copy(planted, tmp_path / "project")
    study = Study.load(path, overrides={"store": store, "ingest.missing_files": "keep", "models": "naive_bayes"})
    study.run("ingest")
    shutil.rmtree(path.parent / "archive")
    grids = [{"labels.threshold": 0.02, "backtest.max_positions": [5, 6]}, {"ingest.max_broken_share": 0.5}]
    table = study.variants(grids, progress=True)
    relabelled, same_labels, other_ingest = stages_run(capsys)
    assert relabelled.startswith("labels, features, train, backtest")
    assert same_labels == "backtest, events"
    assert other_ingest.startswith("ingest")
    assert table.net_alpha_bps.iloc[-1] == table.net_alpha_bps.iloc[0]


def test_new_news_is_read_once_and_clean_frees_the_old_files_of_variants(planted, tmp_path, capsys):
    path = inputs_copy(planted, tmp_path / "project")
    last_month = max((path.parent / "archive").iterdir())
    held_back = last_month.rename(tmp_path / last_month.name)
    study = Study.load(path, overrides={"models": "naive_bayes"})
    before = study.variants({"backtest.hold": 7})
    held_back.rename(last_month)
    after = study.variants({"backtest.hold": 7}, progress=True)
    assert stages_run(capsys) == ["backtest, events"]
    assert (after.sessions > before.sessions).all()
    assert after.trials.tolist() == before.trials.tolist()

    assert any("/variants/" in file for file in study.clean())
    variant = Study.load(path, after.out.iloc[1])
    assert_same_tables(variant, study, ["stories", "documents", "predictions"])


def test_studies_that_share_a_store_count_each_others_trials(tmp_path):
    base, _ = Contest(days=60, variants=1, stocks=5).study(0, tmp_path / "inputs")

    def study(out, store="store", **rule):
        backtest = base.settings.backtest.model_copy(update=rule)
        return Study(
            base.settings.model_copy(update={"store": str(tmp_path / store), "backtest": backtest}), tmp_path / out
        )

    first = study("a").run()
    assert [trials_of(first), trials_of(study("costly", cost_bps=9).run())] == [1, 1]
    assert trials_of(study("b", hold=7).run()) == 24 + 1
    assert trials_of(first.run_stage("report")) == 24 + 1
    first.sweep(hold=[30, 40])
    assert trials_of(study("b", hold=7).run()) == 24 + 3
    assert trials_of(study("apart", store="other", hold=7).run()) == 1


def test_a_variant_with_skill_wins_and_each_file_of_signals_is_a_trial(contest):
    _, _, table = contest
    assert table.wins_on.to_dict() == {"the study": "", "signals=#1": "", "signals=#2": "net alpha and IC"}
    assert table.attrs["best"] == "signals=#2"
    assert set(table.trials) == {24 + 2}


def test_the_ic_of_a_pair_is_spearmans_on_the_rows_that_both_have(contest):
    study, (_, skilled), table = contest
    closes = study.table("prices").pivot(index="number", columns="company", values="close")
    index = study.table("index").set_index("number").close
    ahead = (closes.shift(-1) / closes).sub(index.shift(-1) / index, axis=0).iloc[:-1, 1:].to_numpy().ravel()
    of_study = study.table("signals").sort_values(["session", "company"])
    of_study = of_study[of_study.company != closes.columns[0]]
    expected = [pd.Series(rows.score.to_numpy()).corr(pd.Series(ahead), "spearman") for rows in (of_study, skilled)]

    pair = compare(*table.out)["pairs"][1]
    assert pair["rows"] == 120 * 19
    assert [pair["tests"]["ic"]["a"], pair["tests"]["ic"]["b"]] == pytest.approx(expected)


def test_compare_prints_a_row_for_each_run_and_writes_a_page(contest, tmp_path, capsys):
    _, _, table = contest
    with pytest.raises(SystemExit, match="0"):
        main(["compare", *table.out, "--page", str(tmp_path / "all.html")])
    assert capsys.readouterr().out.count("wins on net alpha and IC") == 1
    assert f"{Path(table.out.iloc[2]).name}/report.html" in (tmp_path / "all.html").read_text("utf-8")
    with pytest.raises(InputError, match="did not write it"):
        compare(*table.out, page=put(tmp_path / "mine.html", "notes"))


def test_the_command_prints_the_table_and_the_page(varied, planted, capsys):
    study, table = varied
    with pytest.raises(SystemExit, match="0"):
        main(["variants", study_file(planted), "--out", study.out, "--vary", "models=naive_bayes"])
    printed = capsys.readouterr().out.splitlines()
    assert printed[2].split()[:2] == ["models=naive_bayes", f"{table.net_alpha_bps.iloc[-1]:+.2f}"]
    assert printed[-1] == table.attrs["page"]


@pytest.mark.parametrize(
    ("assignment", "names"),
    [
        ("seed=1,2", ["seed=1", "seed=2"]),
        ("seed=[1, 2]", ["seed=1", "seed=2"]),
        ("models=[ridge, tone], stack", ["models=[ridge, tone]", "models=stack"]),
        ("models={name: logistic, C: 2}", ["models={name: logistic, C: 2}"]),
        ("split.test_from=2019-01-31", ["split.test_from=2019-01-31"]),
        ("backtest.neutral=null,dollar", ["backtest.neutral=null", "backtest.neutral=dollar"]),
    ],
)
def test_values_are_a_yaml_list_whose_brackets_may_be_left_out(assignment, names):
    assert [point.name for point in points_of(read_grids([assignment], None))] == names


def test_each_grid_of_a_file_is_combined_with_what_is_varied_beside_it(tmp_path):
    grids = read_grids(["seed=1"], put(tmp_path / "grid.yaml", "- backtest.hold: [2, 3]\n- entry: open\n"))
    names = ["backtest.hold=2, seed=1", "backtest.hold=3, seed=1", "entry=open, seed=1"]
    assert [point.name for point in points_of(grids)] == names


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "give lists of values by key"),
        ({"backtest.hold": []}, "has no values"),
        ({"backtest.hold": [1]}, "nothing to compare"),
        ({"backtest.hold": [2, 0]}, "The variant backtest.hold=0: .*backtest.hold"),
        ({"backtest.holt": [2]}, "Did you mean 'hold'"),
        ({"store": ["a", "b"]}, "same in all variants"),
        ({"seed": np.arange(201)}, "more than the limit"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(planted, tmp_path, grid, message):
    with pytest.raises(InputError, match=message):
        Study.load(study_file(planted), tmp_path / "out").variants(grid)
    assert not (tmp_path / "out").exists()
