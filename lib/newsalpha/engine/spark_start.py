"""Starting Spark, or joining the one that the caller or spark-submit has started."""

import itertools
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from newsalpha.core.java import require_java_home
from newsalpha.core.threads import CORES
from newsalpha.engine.spark_status import REMOTE_VARIABLE, is_submitted, running_spark
from newsalpha.errors import InputError
from newsalpha.storage import s3
from newsalpha.storage.parts import BATCH_BYTES

_LOG_MARK = b"Spark's output, for newsalpha\n"
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_STDOUT_AND_STDERR = (1, 2)
_JAVA_EXCEPTION = re.compile(r"[\w.$]+(Exception|Error): .+")
_CAUSE_CHARS = 300
_CONNECT_RETRIES = 3  # which take about a second, where Spark's own go on for ten minutes


class SparkDidNotStart(InputError):
    """Spark failed to start, or its server cannot be reached. The message names the cause."""


def start(options: dict[str, str], log_path: str) -> SparkSession:
    """Return the caller's session as it is. Without one, connect to a server, join spark-submit, or start Spark."""
    if running := running_spark():
        return running
    if "token=" in options.get("spark.remote", ""):
        raise InputError(f"spark.remote: keep the token out of the study. Put the whole address in {REMOTE_VARIABLE}.")
    if address := options.get("spark.remote") or os.environ.get(REMOTE_VARIABLE):
        return _connect(address, options)
    with _ctrl_c_kept():
        if is_submitted():
            return _join_submitted(_default_options() | options)
        launch_options = _launch_options(master=options.get("spark.master", "local[*]"))
        return _launch(_default_options() | launch_options | options, _free_log(log_path))


def _connect(address: str, options: dict[str, str]) -> SparkSession:
    """Open a session on a Spark Connect server, and give it those of the options that a running Spark can take."""
    server = address.partition(";")[0]  # what follows may be a secret
    if not server.startswith("sc://"):
        raise SparkDidNotStart(f"'{server}' is not the address of a Spark Connect server, such as sc://host:15002.")
    try:
        _require_answer(address)
    except ImportError as error:
        raise SparkDidNotStart(
            f"Spark Connect needs more libraries: {error} Install them with: pip install '.[connect]' in newsalpha's "
            "folder."
        ) from None
    except (PySparkException, ValueError) as error:
        details = re.search(r'details = "(.*)"', str(error))  # gRPC's own words, within a long report
        cause = details[1] if details else str(error).replace(address, server)
        raise SparkDidNotStart(f"Spark Connect at {server} cannot be used: {cause[:_CAUSE_CHARS]}") from None
    session = SparkSession.builder.remote(address).getOrCreate()
    for key, value in (_default_options() | options).items():
        if key.startswith("spark.sql.") and session.conf.isModifiable(key):
            session.conf.set(key, value)
    return session


def _require_answer(address: str) -> None:
    """Ask the server for its version, in a session that does not become the process's own."""
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    trial = ConnectSession(address)
    trial.client.set_retry_policies([DefaultPolicy(max_retries=_CONNECT_RETRIES)])
    with closing(trial.client), warnings.catch_warnings(action="ignore"):
        assert trial.version


@contextmanager
def _ctrl_c_kept() -> Iterator[None]:
    """Put back the handler of Ctrl-C. Spark's own calls the JVM in the middle of another call, and fails."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


def _default_options() -> dict[str, str]:
    # Spark runs a task on every core, so no library may start threads of its own.
    environment = dict.fromkeys(_THREAD_LIMITS, "1") | s3.public_environment()
    options = {
        "spark.app.name": "newsalpha",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.execution.arrow.maxBytesPerBatch": str(BATCH_BYTES),
    }
    return options | {f"spark.executorEnv.{name}": value for name, value in environment.items()}


def _join_submitted(options: dict[str, str]) -> SparkSession:
    """What spark-submit was told takes precedence over these options. Its JVM holds that as system properties."""
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway

    gateway = launch_gateway()
    submitted = gateway.jvm.java.lang.System.getProperties()
    missing = [(key, value) for key, value in options.items() if not submitted.containsKey(key)]
    spark = SparkContext(conf=SparkConf().setAll(missing), gateway=gateway)
    spark.setLogLevel("ERROR")
    return SparkSession(spark)


def _launch(options: dict[str, str], log_path: str) -> SparkSession:
    from py4j.protocol import Py4JError  # which a client of Spark Connect may lack

    os.environ["JAVA_HOME"] = str(require_java_home())
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    with _output_to(log_path):
        try:
            return SparkSession.builder.config(map=dict(options)).getOrCreate()
        except (PySparkException, Py4JError, OSError) as error:
            cause = _cause(error, log=Path(log_path).read_text(errors="replace").removeprefix(_LOG_MARK.decode()))
    raise SparkDidNotStart(f"Spark did not start: {cause[:_CAUSE_CHARS]} (all of its output is in {log_path}).")


def _cause(error: Exception, log: str) -> str:
    """Find Java's first exception. A JVM that never ran has none, but may have printed why."""
    exception = _JAVA_EXCEPTION.search(f"{error}\n{log}")
    return exception[0] if exception else " ".join((log.strip() or str(error)).split())


def _launch_options(master: str) -> dict[str, str]:
    logging = Path(__file__).with_name("log4j2.properties").as_uri()
    options = {
        "spark.master": master,
        "spark.driver.extraJavaOptions": f"-Dlog4j2.configurationFile={logging} -XX:+UseParallelGC",
    }
    if master.startswith("local"):
        options |= {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": f"{1024 + 384 * CORES}m",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": str(2 * CORES),
        }
    return options


def _free_log(path: str) -> str:
    """Return this path, or a numbered one beside it if a file that is not our log lies there."""
    stem, ending = os.path.splitext(path)
    numbered = (f"{stem}-{number}{ending}" for number in itertools.count(2))
    candidates = itertools.chain([path], numbered)
    return next(candidate for candidate in candidates if not os.path.lexists(candidate) or _is_our_log(candidate))


def _is_our_log(path: str) -> bool:
    try:
        with open(path, "rb") as log:
            return log.read(len(_LOG_MARK)) == _LOG_MARK
    except OSError:
        return False


@contextmanager
def _output_to(path: str) -> Iterator[None]:
    """Send this process's output to a file for a while.

    The JVM and its Python workers inherit the descriptors, and keep writing there once ours are restored.
    """
    os.makedirs(os.path.dirname(path), exist_ok=True)
    sys.stdout.flush()
    sys.stderr.flush()
    originals = {descriptor: os.dup(descriptor) for descriptor in _STDOUT_AND_STDERR}
    with open(path, "wb") as log:
        log.write(_LOG_MARK)
        log.flush()
        for descriptor in originals:
            os.dup2(log.fileno(), descriptor)
    try:
        yield
    finally:
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)
