"""One study in this process, on a standalone cluster, and through a real Spark Connect server."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from newsalpha import Study
from newsalpha.inputs.news.large_files import SPAN_BYTES
from newsalpha.tools.cluster.submit import spark_environment
from tests.helpers import assert_same_tables, inputs_copy, newsalpha, study_file
from tests.slow.helpers import free_ports, is_listening, serving, wait_for

# A notebook with its own session, in a zone of its own, on a machine that has no Java.
IN_A_CALLERS_SESSION = """
import sys
from pyspark.ml import Pipeline, feature
from pyspark.sql import SparkSession
from newsalpha import Study
from newsalpha.corpus.documents import months

address, study_path, out, news = sys.argv[1:]
spark = SparkSession.builder.remote(address).config("spark.sql.session.timeZone", "America/Chicago").getOrCreate()
options = spark.conf.getAll
months._needs_shuffle = lambda jobs: True
Pipeline(stages=[feature.Tokenizer(inputCol="text", outputCol="words")]).save(f"{out}-pipeline")
annotator = {"pipeline": f"{out}-pipeline", "reads": "text", "outputs": {"tokens": "words"}}
study = Study.load(study_path, out, {"news": spark.read.parquet(news), "annotator": annotator}).run("annotate")
assert study.table("annotations").tokens.str.split().equals(study.table("documents").text.str.lower().str.split())
assert spark.conf.getAll == options
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """That of a Spark Connect server on loopback."""
    folder, [port], homes = tmp_path_factory.mktemp("connect"), free_ports(1), spark_environment()
    options = {"connect.grpc.binding.address": "127.0.0.1", "connect.grpc.binding.port": port, "ui.enabled": "false"}
    command = [
        Path(homes["SPARK_HOME"], "bin/spark-submit"),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "--master", "local[2]"),
        *(word for key, value in options.items() for word in ("--conf", f"spark.{key}={value}")),
    ]
    environment = os.environ | homes | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with serving(command, folder / "log", env=environment, cwd=folder) as server:
        wait_for(lambda: is_listening(port) or server.poll() is not None)
        assert server.poll() is None, (folder / "log").read_text()
        yield f"sc://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def in_process(planted, tmp_path_factory):
    """The planted study on one CSV that is large enough to be cut, and has line breaks in its texts."""
    path = inputs_copy(planted, tmp_path_factory.mktemp("three ways") / "study")
    stories = planted.table("stories").query("kind == 'story'")
    news = stories[["story_id", "headline", "body"]].assign(time=stories.known_at, symbol=stories.symbols.str.join(","))
    news["body"] = news.body.str.replace("\r\n", "\n")  # as reading CSV does, and reading Parquet does not
    news.to_parquet(path.parent / "news.parquet", index=False)
    filler = 'It said "no", twice.\n' * (SPAN_BYTES // len(news) // 20)
    of_other_companies = news.assign(symbol="GONE.N", body=filler)
    pd.concat([news, of_other_companies]).sort_index().to_csv(path.parent / "news.csv", index=False)
    path.write_text(path.read_text().replace('{path: "archive/*.gz", format: mrn}', "news.csv"))
    study = Study.load(path).run()
    assert len(list(Path(study.out, "tables/stories").glob("*.parquet"))) == 2
    return study


def without_java():
    return os.environ | {"PATH": "", "JAVA_HOME": "/nowhere", "SPARK_HOME": "/nowhere"}


def test_the_tables_are_the_same_through_spark_connect(in_process, address, tmp_path):
    options = ["--out", tmp_path, "--set", f"spark.remote={address}"]
    done = newsalpha("run", study_file(in_process), *options, env=without_java())
    assert done.returncode == 0, done.stderr
    assert_same_tables(Study.load(study_file(in_process), tmp_path), in_process)


def test_the_tables_are_the_same_on_a_standalone_cluster(in_process, cluster, tmp_path):
    done = newsalpha("submit", "run", study_file(in_process), "--out", tmp_path, *cluster.options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert_same_tables(Study.load(study_file(in_process), tmp_path), in_process)


def test_a_callers_session_gives_its_frame_a_shuffle_and_a_pipeline(in_process, address, tmp_path):
    path = Path(study_file(in_process))
    arguments = [address, path, tmp_path / "out", path.with_name("news.parquet")]
    command = [sys.executable, "-c", IN_A_CALLERS_SESSION, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=without_java())
    assert done.returncode == 0, done.stderr[-3000:]
    documents = Study.load(path, tmp_path / "out").table("documents")
    pd.testing.assert_frame_equal(documents, in_process.table("documents"))
