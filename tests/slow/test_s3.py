import os
from pathlib import Path

import pytest
from deltalake import DeltaTable
from pyarrow import fs

from newsalpha import Study
from newsalpha.storage.s3 import delta_options
from tests.helpers import assert_same_tables, newsalpha, study_file
from tests.slow.helpers import CREDENTIALS, as_options, uploaded


@pytest.fixture(scope="module")
def on_s3(s3, demo):
    """Overrides that move every input of the demo to S3."""
    return uploaded(demo, "s3a://news/in")


def test_a_cluster_reads_and_writes_s3_and_no_credential_is_written_anywhere(s3, cluster, demo, on_s3):
    done = newsalpha("submit", "run", study_file(demo), "--out", "s3a://news/out", *cluster.options, *as_options(on_s3))
    assert done.returncode == 0, done.stdout + done.stderr
    study = Study.load(study_file(demo), "s3a://news/out", on_s3)
    assert_same_tables(study, demo)
    folder = "s3a://news/out/tables/labels"
    assert DeltaTable(folder, storage_options=delta_options(folder)).count() == len(demo.table("labels"))
    assert study.score().equals(demo.score())

    logs = [*cluster.folder.glob("*.log"), *cluster.folder.glob("worker-?/app-*/*/std*")]
    objects = [info.path for info in s3.get_file_info(fs.FileSelector("news/out", recursive=True)) if info.is_file]
    contents = [
        (done.stdout + done.stderr).encode(),
        *map(Path.read_bytes, logs),
        *(s3.open_input_file(path).read() for path in objects),
    ]
    assert min(len(logs), len(objects)) > 6
    assert not any(secret.encode() in content for secret in CREDENTIALS.values() for content in contents)


def test_reruns_clean_and_the_audit_work_on_s3(demo, on_s3):
    study = Study.load(study_file(demo), "s3a://news/again", on_s3 | {"backtest.hold": 2}).run()
    study = Study.load(study_file(demo), study.out, on_s3).run()
    assert "positions" in "".join(study.clean())
    assert study.clean() == {}
    assert_same_tables(study, demo, ["positions", "returns", "features"])
    assert not study.audit(cuts=1, shuffles=0)["look_ahead"]


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_refused_credential_is_one_message_that_does_not_hold_it(demo, on_s3, command):
    wrong = {"AWS_SECRET_ACCESS_KEY": "another-secret-that-must-not-be-written"}
    done = newsalpha(
        command, study_file(demo), "--out", "s3a://news/refused", *as_options(on_s3), env=os.environ | wrong
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert not any(secret in done.stderr for secret in (CREDENTIALS | wrong).values())
