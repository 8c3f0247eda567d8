import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from newsalpha.core.java import hadoop_release, install_from_conda_forge, require_java_home, spark_home
from newsalpha.storage import filesystem
from tests.helpers import study_file

TOOLS = Path(sys.prefix) / "tools"
CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "TESTKEYNOTSECRET0001",
    "AWS_SECRET_ACCESS_KEY": "test-secret-that-must-not-be-written",
}
PRIVATE_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]


@cache
def can_mount():
    command = [*PRIVATE_MOUNTS, "mount", "-t", "tmpfs", "none", "/mnt"]
    return bool(shutil.which("unshare")) and subprocess.run(command, capture_output=True).returncode == 0


def wait_for(condition, seconds=180, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return found


def as_options(overrides):
    return [word for key, value in overrides.items() for word in ("--set", f"{key}={value}")]


def uploaded(study, folder):
    """Copy a synthetic study's inputs to a URL, and return the overrides that read them there."""
    for file in Path(study_file(study)).parent.glob("archive/*.gz"):
        filesystem.copy(str(file), f"{folder}/{file.name}")
    tables = {"companies": "companies.csv", "membership": "members.csv", "prices": "prices.csv", "index": "index.csv"}
    for name in tables.values():
        filesystem.copy(str(Path(study_file(study)).with_name(name)), f"{folder}/{name}")
    return {f"{key}.path": f"{folder}/{name}" for key, name in (tables | {"news.0": "*.gz"}).items()}


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command, log, **options):
    """Run a server, and at the end kill it with all that it started."""
    with open(log, "w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        yield server
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def install_minicluster():
    """Fetch the servers of the Hadoop whose client comes with Spark, by the Ivy that comes with it too."""
    [ivy] = spark_home().glob("jars/ivy-*.jar")
    for artifact in (
        ["org.apache.hadoop", "hadoop-client-minicluster", hadoop_release()],
        ["junit", "junit", "4.13.2"],
    ):
        command = [require_java_home() / "bin/java", "-jar", ivy, "-dependency", *artifact, "-notransitive"]
        command += ["-confs", "default", "-types", "jar", "-cache", TOOLS / "ivy", "-error"]
        subprocess.run(
            [*command, "-retrieve", TOOLS / "hadoop/[artifact].[ext]"], check=True, stdout=subprocess.DEVNULL
        )
    shutil.rmtree(TOOLS / "ivy")


if __name__ == "__main__":
    if sys.argv[1] == "hadoop":
        install_minicluster()
    else:
        package = {"seaweedfs": "seaweedfs 4.18.*", "llama": "llama.cpp 9222.* cpu*"}[sys.argv[1]]
        asyncio.run(install_from_conda_forge(package, TOOLS / sys.argv[1]))
        os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
