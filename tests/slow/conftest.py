"""Real servers on loopback. `make test-slow` installs them."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from pyarrow import fs

from newsalpha import Study
from newsalpha.core.java import require_java_home, spark_home
from newsalpha.tools.cluster.submit import spark_environment
from newsalpha.tools.synth.write import write_synthetic
from tests.helpers import ROOT
from tests.slow.helpers import (
    CREDENTIALS,
    PRIVATE_MOUNTS,
    TOOLS,
    can_mount,
    free_ports,
    is_listening,
    serving,
    wait_for,
)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The study of `make demo`, run in this process."""
    return Study.load(write_synthetic(tmp_path_factory.mktemp("demo"), 100_000, 0.5, seed=0)).run()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """A seaweedfs server with the bucket `news`. The environment holds its address and credentials."""
    folder, ports = tmp_path_factory.mktemp("s3"), iter(free_ports(8))
    identity = dict(zip(("accessKey", "secretKey"), CREDENTIALS.values(), strict=True))
    (folder / "s3.json").write_text(
        json.dumps({"identities": [{"name": "tests", "credentials": [identity], "actions": ["Admin"]}]})
    )
    port = {f"{part}.port{kind}": next(ports) for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")}
    options = {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "s3": "true",
        "s3.config": folder / "s3.json",
        **port,
    }
    options |= {
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 200,
        "volume.max": 30,
        "volume.minFreeSpace": "100MiB",
    }
    command = [TOOLS / "seaweedfs/bin/weed", "server", *(f"-{key}={value}" for key, value in options.items())]
    with serving(command, folder / "log", cwd=folder), pytest.MonkeyPatch.context() as patch:
        endpoint = f"http://127.0.0.1:{port['s3.port']}"
        for name, value in (CREDENTIALS | {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}).items():
            patch.setenv(name, value)
        wait_for(lambda: is_listening(port["s3.port"]))
        system = fs.S3FileSystem(endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True)
        system.create_dir("news")
        time.sleep(1)  # for the volume server to register
        yield system


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    """The URL of Hadoop's minicluster: a name node and a data node. Its blocks are small, so that files span several."""
    folder, [port] = tmp_path_factory.mktemp("hdfs"), free_ports(1)
    command = [require_java_home() / "bin/java", "-Xmx512m", "-XX:TieredStopAtLevel=1", f"-Dtest.build.data={folder}"]
    command += ["-cp", f"{TOOLS}/hadoop/*:{spark_home()}/jars/*", "org.apache.hadoop.test.MiniDFSClusterManager"]
    command += ["-format", "-nnport", str(port), "-writeDetails", "ready.json", "-D", f"dfs.blocksize={1 << 20}"]
    command += ["-D", "dfs.namenode.file.close.num-committed-allowed=1"]  # or closing a file waits half a second
    with serving(command, folder / "log", cwd=folder) as server:
        wait_for(lambda: (folder / "ready.json").exists() or server.poll() is not None)
        assert server.poll() is None, (folder / "log").read_text()
        yield f"hdfs://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def cluster(s3, tmp_path_factory):
    """A master and two workers with a bare Python. Where mounts are allowed, the checkout is an empty folder to them."""
    folder, [port], homes = tmp_path_factory.mktemp("cluster"), free_ports(1), spark_environment()
    script = shutil.copy(ROOT / "deploy" / "standalone.sh", folder)
    # OpenBLAS's variables choose its kernels, and so the last bit of a beta.
    environment = {name: value for name, value in os.environ.items() if name.startswith(("AWS_", "OPENBLAS_"))} | homes
    environment |= {
        "PATH": f"{Path(sys.base_prefix, 'bin')}:/usr/bin:/bin",
        "CLUSTER_DIR": str(folder),
        "CLUSTER_PORT": str(port),
        "CLUSTER_CORES": "1",
    }
    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    start = ["bash", "-ec", f'if {python} -c "import newsalpha" 2>/dev/null; then exit 9; fi; "$0" start', script]
    if can_mount():
        hide = (
            "for name in SPARK_HOME JAVA_HOME; do mkdir $name; mount --rbind ${!name} $name; export "
            "$name=$PWD/$name; done"
        )
        start = [*PRIVATE_MOUNTS, "bash", "-ec", f'{hide}; mount -t tmpfs none "$0"; exec "$@"', ROOT, *start]
    try:
        started = subprocess.run(start, env=environment, cwd=folder, capture_output=True, text=True)
        assert started.returncode == 0, started.stderr
        url = started.stdout.strip()
        yield SimpleNamespace(
            url=url, folder=folder, options=["--profile", ROOT / "conf/spark/standalone.conf", "--master", url]
        )
    finally:
        subprocess.run([script, "stop"], env=environment, check=True)
        for worker in folder.glob("worker-?"):
            shutil.rmtree(worker)
