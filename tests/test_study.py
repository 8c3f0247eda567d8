import ast
import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from deltalake import DeltaTable

from newsalpha import InputError, Study
from newsalpha.core.java import require_java_home
from newsalpha.engine.manifest import Place
from newsalpha.stages import PIPELINE
from tests.helpers import (
    BIN,
    ROOT,
    archive_text,
    assert_same_tables,
    delta_rows,
    item,
    needs_data,
    newsalpha,
    put,
    rows,
    small_study,
    study_file,
)

NEWS = {"archive/1.gz": archive_text([item("2019-01-15T15:00"), item("2019-02-15T15:00")])}


def stages_run_by(study):
    def stamps():
        return {path.stem: path.stat().st_mtime_ns for path in Path(study.out, "manifests").iterdir()}

    before = stamps()
    study.run()
    return {stage for stage, stamp in stamps().items() if stamp != before[stage]}


def test_the_funnel_accounts_for_every_item(planted):
    funnel = planted.summary()["funnel"]
    assert funnel["read"] == funnel["kept"] + sum(funnel["dropped"].values()) == 12_000
    assert funnel["kept"] == planted.table("documents").versions.explode().nunique()


@pytest.mark.parametrize(
    "table", [table for stage in PIPELINE if stage.only_with in (None, "news") for table in stage.writes]
)
def test_deltalake_opens_every_table(planted, table):
    opened = DeltaTable(f"{planted.out}/tables/{table}")
    assert (opened.protocol().min_reader_version, len(delta_rows(planted, table))) == (1, len(planted.table(table)))


def test_the_hand_off_is_in_time_order(planted):
    shards = planted.table("features")
    assert shards.session.is_monotonic_increasing
    assert shards.document_id.tolist() == planted.table("documents").document_id.tolist()


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, set()),
        ({"backtest.cost_bps": 20}, {"backtest", "events", "report"}),
        ({"shortcuts": ["no_costs"]}, {"backtest", "report"}),
        (
            {"labels.threshold": 0.02},
            {"labels", "features", "train", "backtest", "events", "slices", "describe", "report"},
        ),
    ],
)
def test_only_what_is_out_of_date_runs(copy, overrides, expected):
    assert stages_run_by(copy(**overrides)) == expected


def test_a_deleted_output_is_made_again(copy):
    study = copy()
    os.remove(study.report_path)
    shutil.rmtree(f"{study.out}/tables/positions")
    assert stages_run_by(study) == {"backtest", "report"}


def test_one_stage_refuses_stale_inputs(copy):
    with pytest.raises(InputError, match="'labels' is out of date: its settings have changed"):
        copy(**{"labels.threshold": 0.02}).run_stage("backtest")


def test_a_run_killed_before_its_manifest_changes_nothing_that_we_read(copy, planted, monkeypatch):
    study = copy(**{"backtest.hold": 3})
    with monkeypatch.context() as patch:
        patch.setattr(Place, "save", lambda *_: sys.exit(9))
        with pytest.raises(SystemExit):
            study.run()
    pd.testing.assert_frame_equal(study.table("positions"), planted.table("positions"))
    study.run()
    assert len(delta_rows(study, "positions")) == len(study.table("positions")) > len(planted.table("positions"))


def test_a_later_format_is_refused(copy):
    study = copy()
    put(f"{study.out}/manifests/market.json", json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="later newsalpha"):
        study.run()


def test_the_headline_model_is_the_best_on_validation(copy):
    study = copy(models=[{"name": "logistic", "label": "blind", "C": 1, "max_features": 1}, "logistic"]).run()
    assert set(study.table("predictions").query("headline").model) == {"logistic"}
    assert (study.summary()["trials"], [row["model"] for row in study.summary()["leaderboard"]["models"]][:2]) == (
        4,
        ["logistic", "blind"],
    )


def test_studies_with_one_store_share_what_is_the_same(tmp_path):
    small_study(tmp_path, NEWS, store="store").run("labels")
    shutil.copy(tmp_path / "prices.csv", tmp_path / "other.csv")
    other = Study.load(
        tmp_path / "study.yaml", tmp_path / "second", {"prices.path": "other.csv", "labels.threshold": 0.5}
    )
    other.run("labels")
    kinds = [folder.name.partition("-")[0] for folder in (tmp_path / "store").iterdir()]
    assert (kinds.count("ingest"), kinds.count("labels")) == (1, 2)
    assert delta_rows(other, "labels")["label"].to_pylist() == ["stable"] * 2


def test_folder_names_with_spaces_and_brackets(tmp_path):
    assert len(small_study(tmp_path / "my {study} [2] 100% å", NEWS).run("features").table("features")) == 2


def test_the_later_stages_need_neither_spark_nor_the_inputs(planted, tmp_path):
    shutil.copytree(planted.out, tmp_path / "out")
    shutil.copy(study_file(planted), tmp_path)
    program = (
        "import sys; sys.modules['pyspark'] = sys.modules['py4j'] = None; import newsalpha\n"
        "study = newsalpha.Study.load('study.yaml', 'out', {'split.gap_sessions': 9})\n"
        "for stage in ('train', 'backtest', 'report'): study.run_stage(stage)\n"
        "print(study.summary()['settings']['split']['gap_sessions'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, env={"PATH": ""}
    )
    assert done.stdout == "9\n", done.stderr


def test_the_command_line_is_quiet_and_prints_the_report(planted, tmp_path):
    command = [BIN / "newsalpha", "run", study_file(planted), "--out", tmp_path, "--set", "spark.master=local[1]"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TZ": "America/Los_Angeles"})
    assert (done.returncode, done.stdout) == (0, f"{tmp_path}/report.html\n"), done.stderr
    names = [stage.name for stage in planted.stages]
    assert [line.split()[0] for line in done.stderr.splitlines()[: len(names)]] == names
    assert "WARN" not in done.stderr
    # Another host time zone and another number of tasks.
    for table in ("mentions", "features", "returns"):
        pd.testing.assert_frame_equal(Study.load(study_file(planted), tmp_path).table(table), planted.table(table))


def test_a_fault_in_the_input_is_one_message_and_status_two(tmp_path):
    study = small_study(tmp_path, {"prices.csv": "date,symbol\n2019-01-02,ACME.O\n"})
    done = subprocess.run([BIN / "newsalpha", "run", study_file(study)], capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "prices.csv: the column 'close" in done.stderr


def test_spark_submit_runs_a_stage(tmp_path):
    study = small_study(tmp_path, NEWS).run("market")
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "JAVA_HOME": str(require_java_home())}
    command = [BIN / "spark-submit", "--master", "local[1]", ROOT / "jobs" / "ingest.py", study_file(study)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment | {"SPARK_LOCAL_IP": "127.0.0.1"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert rows(study, "files", "stored") == [(2,)]


def test_every_stage_has_a_job():
    assert {job.stem: job.read_text().split('"')[1] for job in (ROOT / "jobs").glob("*.py")} == {
        s.name: s.name for s in PIPELINE
    }


def test_imports_point_upstream_only():
    order = [
        "core",
        "reading",
        "market",
        "stats",
        "ticks",
        "signals",
        "ingest",
        "text",
        "documents",
        "novelty",
        "annotate",
        "labels",
        "covariates",
        "features",
        "models",
        "train",
        "backtest",
        "intraday",
        "events",
        "describe",
        "report",
        "results",
        "scoring",
        "audit",
    ]
    for place, package in enumerate(order):
        for path in (ROOT / "lib" / "newsalpha" / package).rglob("*.py"):
            imports = (
                node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)
            )
            assert not [
                name for name in imports if name.startswith(tuple(f"newsalpha.{later}" for later in order[place + 1 :]))
            ], path


@needs_data
@pytest.mark.parametrize(
    ("name", "items"),
    [("dow-news-2025", 4435), ("stocknet", 92_597), ("biotech-press-releases", 1436), ("fnspid-sample", 2406)],
)
def test_the_real_studies_run_to_a_report_with_trades(tmp_path, name, items):
    study = Study.load(ROOT / "conf" / f"{name}.yaml", tmp_path).run()
    funnel = study.summary()["funnel"]
    assert funnel["read"] == funnel["kept"] + sum(funnel["dropped"].values()) == items
    assert study.summary()["backtest"]["trades"] > 30


@pytest.mark.parametrize("limit_kb", [1, 100, 1500])
def test_a_limit_on_the_size_of_files_is_named_and_the_next_run_goes_on(planted, tmp_path, limit_kb):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_kb << 10, limit_kb << 10))

    done = newsalpha("run", study_file(planted), "--out", tmp_path, preexec_fn=limit)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert "ulimit -f" in done.stderr.splitlines()[-1]
    assert_same_tables(Study.load(study_file(planted), tmp_path).run(), planted)


def test_a_run_with_nothing_to_do_imports_no_slow_library(planted, copy):
    program = "import sys, newsalpha; newsalpha.Study.load(*sys.argv[1:]).run(); print(*sys.modules)"
    study = copy().run()
    done = subprocess.run(
        [sys.executable, "-c", program, study_file(planted), study.out], capture_output=True, text=True, check=True
    )
    assert not {"numba", "pandas", "pyspark", "scipy", "sklearn", "torch"} & set(done.stdout.split())
