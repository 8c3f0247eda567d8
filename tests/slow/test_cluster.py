import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from newsalpha import Study
from tests.helpers import BIN, ROOT, assert_same_tables, newsalpha, study_file
from tests.slow.helpers import wait_for


def daemons(cluster):
    return [psutil.Process(int(path.read_text())) for path in sorted(cluster.folder.glob("*.pid"))]


def executors(cluster):
    found = []
    for child in (child for worker in daemons(cluster) for child in worker.children()):
        with suppress(psutil.Error):  # it has just ended
            found += [child] * ("CoarseGrainedExecutorBackend" in " ".join(child.cmdline()))
    return found


def submitting(cluster, study, out):
    command = [BIN / "newsalpha", "submit", "run", study_file(study), "--out", out, *cluster.options]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )


def test_the_cluster_listens_only_on_loopback(cluster):
    addresses = {
        one.laddr.ip for daemon in daemons(cluster) for one in daemon.net_connections() if one.status == "LISTEN"
    }
    assert (len(daemons(cluster)), {address.removeprefix("::ffff:") for address in addresses}) == (3, {"127.0.0.1"})


def test_the_demo_gives_the_local_tables_though_its_driver_and_then_an_executor_are_killed(cluster, demo, tmp_path):
    def parts():
        return set(tmp_path.glob("tables/stories/*.parquet"))

    driver = submitting(cluster, demo, tmp_path)
    wait_for(lambda: parts() or driver.poll() is not None)
    os.killpg(driver.pid, signal.SIGKILL)
    assert not (tmp_path / "manifests" / "ingest.json").exists(), driver.communicate()[0]
    wait_for(lambda: not executors(cluster))

    abandoned, driver = parts(), submitting(cluster, demo, tmp_path)
    wait_for(lambda: parts() - abandoned or driver.poll() is not None)
    assert len(executors(cluster)) == 2
    executors(cluster)[0].kill()
    output = driver.communicate(timeout=400)[0]
    assert driver.returncode == 0, output
    assert "Lost executor" in output

    study = Study.load(study_file(demo), tmp_path)
    assert abandoned <= set(map(Path, study.clean()))
    assert_same_tables(study, demo)


def test_a_fault_in_the_input_comes_back_as_status_two(demo, tmp_path):
    done = newsalpha(
        "submit", "labels", study_file(demo), "--out", tmp_path, "--profile", ROOT / "conf/spark/laptop.conf"
    )
    assert (done.returncode, "has no output here yet" in done.stdout + done.stderr) == (2, True)
