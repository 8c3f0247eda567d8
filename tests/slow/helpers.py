import asyncio
import os
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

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


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


if __name__ == "__main__":
    from newsalpha.core.java import install_from_conda_forge

    asyncio.run(install_from_conda_forge("seaweedfs 4.18.*", TOOLS / "seaweedfs"))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
