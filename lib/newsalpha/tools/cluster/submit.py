"""The spark-submit command for a stage."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from newsalpha.core.java import require_java_home, spark_home
from newsalpha.errors import InputError

APPLICATION = str(Path(__file__).with_name("job.py"))
UNPACKED = "newsalpha-environment"  # the folder into which executors unpack the environment's archive
_OPTION = re.compile(r"(?P<key>spark\.[^\s=]+)[\s=]+(?P<value>.*)")


@dataclass(frozen=True)
class Submission:
    """How a job is submitted."""

    options: dict[str, str]  # given beside the profile
    ships_environment: bool  # whether the environment's archive must be added to the option `spark.archives`


def read_profile(path: str | Path | None) -> dict[str, str]:
    """Read the options in a file like spark-defaults.conf. Without a file there are none."""
    if not path:
        return {}
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{path}: cannot read the profile: {cause}.") from None
    options = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if not line or line.startswith("#"):
            continue
        option = _OPTION.fullmatch(line)
        if option is None:
            raise InputError(f"{path}, line {number}: expected an option and its value, such as `spark.master yarn`.")
        options[option["key"]] = option["value"]
    return options


def submission_for(profile: str | Path | None, master: str | None) -> Submission:
    """Decide what to submit with. `master` takes the place of the profile's."""
    of_profile = read_profile(profile)
    master = master or of_profile.get("spark.master", "local[*]")
    is_local = master.startswith("local")
    executors_have_environment = is_local or of_profile.get("spark.newsalpha.shipEnvironment") == "false"

    same_version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    interpreters = {
        "spark.pyspark.driver.python": sys.executable,
        "spark.pyspark.python": sys.executable if is_local else same_version,
    }
    options = {key: python for key, python in interpreters.items() if key not in of_profile}
    options["spark.master"] = master
    if not executors_have_environment:
        options["spark.executorEnv.PYTHONPATH"] = f"./{UNPACKED}"
        options["spark.archives"] = of_profile.get("spark.archives", "")
    return Submission(options, ships_environment=not executors_have_environment)


def spark_environment() -> dict[str, str]:
    """Return the variables that Spark's scripts need. Unless one is set, SPARK_HOME is the installed pyspark."""
    return {"SPARK_HOME": str(spark_home()), "JAVA_HOME": str(require_java_home())}


def submit_command(arguments: Sequence[str], profile: str | None, master: str | None) -> list[str]:
    """Build the command that runs `newsalpha` with these arguments, after packing the environment if need be."""
    submission = submission_for(profile, master)
    options = dict(submission.options)
    if submission.ships_environment:
        options["spark.archives"] = _with_environment(options["spark.archives"])
    command = [os.path.join(spark_home(), "bin", "spark-submit")]
    if profile:
        command += ["--properties-file", profile]
    for key, value in options.items():
        command += ["--conf", f"{key}={value}"]
    return [*command, APPLICATION, *arguments]


def _with_environment(archives: str) -> str:
    """Add the environment's archive to a list of others, which may be empty."""
    from newsalpha.tools.cluster.environment import pack

    environment = f"{Path(pack()).as_uri()}#{UNPACKED}"
    return f"{archives},{environment}" if archives else environment
