"""Studies whose inputs and output are on Hadoop's minicluster."""

import os
import random

import pytest

from newsalpha import InputError, Study
from newsalpha.storage import filesystem
from tests.helpers import assert_same_tables, newsalpha, put, small_study, study_file
from tests.slow.helpers import as_options, free_ports, uploaded


@pytest.fixture(scope="module")
def on_hdfs(hdfs, planted):
    return uploaded(planted, f"{hdfs}/in")


def test_a_file_of_several_blocks_is_read_anywhere_replaced_and_deleted(hdfs):
    path, content = f"{hdfs}/files/a b#?%20[c].bin", random.Random(0).randbytes(2_500_000)
    filesystem.write_atomically(path, b"old")
    filesystem.write_atomically(path, content)
    assert [(file.path, file.size) for file in filesystem.find(f"{hdfs}/fi*/**")] == [(path, len(content))]
    with filesystem.open_seekable(path) as file:
        for start in (0, (1 << 20) - 5, len(content) - 5, len(content) + 5):
            file.seek(start)
            assert file.read(10) == content[start : start + 10]
    assert filesystem.read_bytes(path) == content
    for _ in range(2):
        filesystem.delete(path)
        filesystem.delete_folder(f"{hdfs}/files")
    assert (filesystem.exists(f"{hdfs}/files"), filesystem.names_in(f"{hdfs}/files")) == (False, set())


def test_a_cluster_reads_and_writes_hdfs(hdfs, cluster, planted, on_hdfs):
    out = f"{hdfs}/out"
    done = newsalpha("submit", "run", study_file(planted), "--out", out, *cluster.options, *as_options(on_hdfs))
    assert done.returncode == 0, done.stdout + done.stderr
    study = Study.load(study_file(planted), out, on_hdfs)
    assert_same_tables(study, planted)
    assert study.score().equals(planted.score())


def test_reruns_clean_and_the_audit_work_on_hdfs(hdfs, planted, on_hdfs):
    study = Study.load(study_file(planted), f"{hdfs}/again_~+=@,([1])", on_hdfs | {"backtest.hold": 2}).run()
    study = Study.load(study_file(planted), study.out, on_hdfs).run()
    assert "positions" in "".join(study.clean())
    assert study.clean() == {}
    assert_same_tables(study, planted, ["positions", "returns", "features"])
    assert not study.audit(cuts=1, shuffles=0)["look_ahead"]


def test_a_url_without_a_host_is_on_the_default_filesystem(hdfs, tmp_path):
    default = f"<property><name>fs.defaultFS</name><value>{hdfs}</value></property>"
    put(tmp_path / "conf" / "core-site.xml", f"<configuration>{default}</configuration>")
    study = small_study(tmp_path, {"archive/empty": ""}).run("market")
    environment = os.environ | {"HADOOP_CONF_DIR": str(tmp_path / "conf")}
    done = newsalpha("market", study_file(study), "--out", "hdfs:///default", env=environment)
    assert done.returncode == 0, done.stderr
    assert_same_tables(Study.load(study_file(study), f"{hdfs}/default"), study, ["prices"])


def test_a_refusal_is_one_message(hdfs, planted):
    environment = os.environ | {"HADOOP_USER_NAME": "guest"}
    done = newsalpha("market", study_file(planted), "--out", f"{hdfs}/refused", env=environment)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert "Permission denied: user=guest" in done.stderr


def test_a_name_node_that_is_down_is_named():
    url = f"hdfs://127.0.0.1:{free_ports(1)[0]}/news"
    with pytest.raises(InputError, match=f"{url}: HDFS failed: .*refused"):
        filesystem.find(url)
