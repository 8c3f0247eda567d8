"""How to reach S3, told to each library in its own way. It all comes from the AWS_* environment variables."""

import os
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from pyarrow import fs

from newsalpha.core.java import hadoop_release
from newsalpha.errors import SECRETS, InputError

if TYPE_CHECKING:
    from obstore.store import S3Config, S3Store

PREFIX = "s3a://"
_DEFAULT_REGION = "us-east-1"


def is_s3(path: str) -> bool:
    return path.startswith(PREFIX)


def arrow_filesystem() -> fs.FileSystem:
    """Return pyarrow's client. It is kept for its open connections, until the environment changes."""
    credentials = tuple(os.environ.get(name) for name in SECRETS)
    return _cached_arrow_filesystem(_endpoint(), _region(), credentials)


@lru_cache(maxsize=1)
def _cached_arrow_filesystem(endpoint: str | None, region: str, credentials: object) -> fs.FileSystem:
    """The credentials are only part of the cache's key, since pyarrow finds them by itself."""
    return fs.S3FileSystem(endpoint_override=endpoint, region=region)


def object_store(folder: str) -> "S3Store":
    """Make a client for a folder on S3 that can write conditionally, which pyarrow's cannot."""
    from obstore.store import S3Store

    bucket, _, prefix = folder.removeprefix(PREFIX).partition("/")
    config: S3Config = {"region": _region()}
    if endpoint := _endpoint():
        config["endpoint"] = endpoint
    return S3Store(
        bucket,
        prefix=prefix or None,
        config=config,
        client_options={"allow_http": _is_plain_http()},
        retry_config={"max_retries": 3},
    )


def delta_options(path: str) -> dict[str, str]:
    """Return the storage options that deltalake needs for a table, which are none unless it is on S3."""
    if not is_s3(path):
        return {}
    return {"AWS_REGION": _region(), "AWS_ALLOW_HTTP": "true" if _is_plain_http() else "false"}


def spark_options(paths: Iterable[str]) -> dict[str, str]:
    """Return the options that the JVM needs to read these paths itself, as it does a saved Spark ML pipeline."""
    if not any(is_s3(path) for path in paths):
        return {}
    options = {"spark.hadoop.fs.s3a.endpoint.region": _region()}
    if release := hadoop_release():  # the connector works only with the very release of Hadoop that it belongs to
        options["spark.jars.packages"] = f"org.apache.hadoop:hadoop-aws:{release}"
    if endpoint := _endpoint():
        options["spark.hadoop.fs.s3a.endpoint"] = endpoint
        options["spark.hadoop.fs.s3a.path.style.access"] = "true"
    return options


def public_environment() -> dict[str, str]:
    """Return the variables that tell executors where S3 is.

    Credentials are never passed on, because Spark shows its options in logs and pages.
    """
    variables = {
        "AWS_REGION": os.environ.get("AWS_REGION"),
        "AWS_DEFAULT_REGION": os.environ.get("AWS_DEFAULT_REGION"),
        "AWS_ENDPOINT_URL": _endpoint(),
    }
    return {name: value for name, value in variables.items() if value}


def _endpoint() -> str | None:
    endpoint = os.environ.get("AWS_ENDPOINT_URL", "")
    if "@" in endpoint:
        raise InputError(f"Keep credentials out of AWS_ENDPOINT_URL: set {SECRETS[0]} and {SECRETS[1]} instead.")
    return endpoint or None


def _is_plain_http() -> bool:
    endpoint = _endpoint()
    return endpoint is not None and endpoint.startswith("http://")


def _region() -> str:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or _DEFAULT_REGION
