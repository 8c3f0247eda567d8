"""The lease on an output folder, on each store that has no locks."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from newsalpha import InputError, Study
from newsalpha.engine import lease
from newsalpha.storage import filesystem
from newsalpha.storage.tokens import token_at
from tests.helpers import assert_same_tables, small_study, study_file

STALLING = """
import os, signal
from newsalpha import cli
from newsalpha.inputs.market import stage

run = stage.run
stage.run = lambda context: (run(context), print(flush=True), os.kill(os.getpid(), signal.SIGSTOP))
cli.main()
"""


@pytest.fixture(params=["s3", "hdfs"])
def root(request, monkeypatch):
    monkeypatch.setattr(lease, "TERM_SECONDS", 1.5)
    server = request.getfixturevalue(request.param)
    root = server if request.param == "hdfs" else "s3a://news"
    with lease.lease(f"{root}/first"):  # a new seaweedfs takes many terms over its first conditional write
        pass
    return root


def test_of_many_rivals_one_gets_the_lease_and_keeps_it_past_its_term(root):
    def contend(_):
        try:
            with lease.lease(f"{root}/rivals") as confirm:
                time.sleep(3 * lease.TERM_SECONDS)
                confirm()
        except InputError as error:
            return "refused" if "another run is writing here (process " in str(error) else str(error)
        return "held"

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(contend, range(8))) == ["held"] + ["refused"] * 7
    assert filesystem.names_in(f"{root}/rivals") == set()


def test_a_slow_first_request_does_not_shorten_the_wait_for_a_silent_holder(root, monkeypatch):
    token = token_at(f"{root}/slow/.lease")
    token.write("process 1 on another machine", over=None)
    write, delays = token.write, [lease.TERM_SECONDS]
    token.write = lambda *arguments: time.sleep(delays.pop() if delays else 0) or write(*arguments)
    monkeypatch.setattr(lease, "token_at", lambda path: token)
    start = time.monotonic()
    with lease.lease(f"{root}/slow"):
        assert time.monotonic() - start > 2 * lease.TERM_SECONDS


def test_a_users_file_of_the_leases_name_is_left_alone(root):
    filesystem.write_atomically(f"{root}/theirs/.lease", b"of the flat")
    with pytest.raises(InputError, match="newsalpha did not write"), lease.lease(f"{root}/theirs"):
        pass
    assert filesystem.read_bytes(f"{root}/theirs/.lease") == b"of the flat"


@pytest.mark.parametrize("name", ["a#b", "a?b", "a%20b", "a b", "é"])
def test_a_folders_name_works_or_is_refused_before_anything_is_written(root, name, tmp_path):
    parent = f"{root}/names/{name.encode().hex()}"
    study = small_study(tmp_path, {"archive/empty": ""})
    remote = Study.load(study_file(study), f"{parent}/{name}")
    if root.startswith("s3a") and name in ("a b", "é"):
        assert_same_tables(remote.run("market"), study.run("market"), ["prices"])
    else:
        with pytest.raises(InputError, match="Delta tables cannot be written here"):
            remote.run("market")
        assert filesystem.names_in(parent) == set()


def test_a_stalled_run_loses_its_lease_and_then_publishes_nothing(root, planted):
    arguments = ["market", study_file(planted), "--out", f"{root}/stalled", "--set", "as_of=2019-09-01T00:00:00Z"]
    stalled = subprocess.Popen(
        [sys.executable, "-c", STALLING, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    try:
        stalled.stdout.readline()
        study = Study.load(study_file(planted), f"{root}/stalled").run("market")
    finally:
        stalled.send_signal(signal.SIGCONT)
    assert "another took over its lease" in stalled.communicate()[1]
    assert_same_tables(study, planted, ["prices"])
