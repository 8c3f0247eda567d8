"""Paths, and operations on files. They work alike on local files and on `s3a://` and `hdfs://` URLs.

Every function but `resolve` expects a path that `resolve` has returned.
"""

import os
import posixpath
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, cast

import pyarrow as pa
from pyarrow import fs

from newsalpha.errors import DISK_FULL, InputError
from newsalpha.storage import globbing, hdfs, s3

GZIP_MAGIC = b"\x1f\x8b"
# Hadoop also writes a URL without a host with one slash, as in `dbfs:/news`.
_URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*):(?=/)(//(?P<host>[^/]*))?(?P<inside>.*)", re.DOTALL)
_UNFIT_ON_S3 = re.compile("[#?%]")
_UNFIT_ON_HDFS = re.compile(r"[^A-Za-z0-9/._~+=@,()\[\]-]")
_SPECIAL_TO_HADOOP = re.compile(r"([*?\[\]{}\\])")


@dataclass(frozen=True)
class FileStat:
    """What shows that a file has changed. Its repr is part of stored digests, so its names must stay."""

    path: str
    size: int
    modified_ns: int


Found = Mapping[str, Sequence[FileStat]]  # the files of each input, by its path or glob


def is_local(path: str) -> bool:
    return not _URL.match(path)


def resolve(path: str | os.PathLike[str], folder: str) -> str:
    """Return the absolute form of a user's path or URL. A relative path starts from `folder`."""
    path = os.fspath(path)
    url = _URL.match(path)
    if url is None:
        return os.path.abspath(os.path.join(folder, os.path.expanduser(path)))
    scheme = url["scheme"].lower()
    host = url["host"] or ""
    inside = url["inside"].rstrip("/")
    if scheme == "file" and host in ("", "localhost"):
        return os.path.abspath(inside or "/")
    if scheme == "hdfs":
        if "@" in host:
            raise InputError("Keep the user out of an hdfs:// path: set HADOOP_USER_NAME or use Kerberos instead.")
        return f"{hdfs.PREFIX}{host}{inside}"
    if scheme in ("s3", "s3a") and host:
        if "@" in host:
            raise InputError("Keep credentials out of paths: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead.")
        return f"{s3.PREFIX}{host}{inside}"
    # The path is not repeated, since it may hold a credential.
    raise InputError(
        f"This {url['scheme']}: path is not supported. Use a local or mounted path, s3a://BUCKET/... or hdfs://..."
    )


def require_fit_for_tables(url: str) -> None:
    """Refuse a folder on S3 or HDFS whose name deltalake would misread, and so write its logs in another."""
    unfit = _UNFIT_ON_HDFS.search(hdfs.split(url)[1]) if hdfs.is_hdfs(url) else _UNFIT_ON_S3.search(url)
    if unfit:
        raise InputError(f"{url}: Delta tables cannot be written here under a name with {unfit[0]!r}. Choose another.")


def join(folder: str, *names: str) -> str:
    return posixpath.join(folder, *names)


def base_name(path: str) -> str:
    return posixpath.basename(path)


def hadoop_path(path: str) -> str:
    """Spell a path for Hadoop, which takes a bare path for HDFS on a cluster, and every path for a glob."""
    escaped = _SPECIAL_TO_HADOOP.sub(r"\\\1", path)
    return f"file://{escaped}" if is_local(path) else escaped


def _locate(path: str) -> tuple[fs.FileSystem, str]:
    """Return pyarrow's filesystem for a path, and the path inside that filesystem."""
    if is_local(path):
        return fs.LocalFileSystem(), path
    if s3.is_s3(path):
        return s3.arrow_filesystem(), path.removeprefix(s3.PREFIX)
    name_node, inside = hdfs.split(path)
    return hdfs.arrow_filesystem(name_node), inside


def find(pattern: str) -> list[FileStat]:
    """List the files that a path, folder or glob names, sorted. `**` spans folders; hidden files are passed over."""
    system, inside = _locate(pattern)
    scheme_and_host = pattern.removesuffix(inside)
    return [_stat(scheme_and_host + file.path, file) for file in globbing.files_matching(system, inside)]


def exists(path: str) -> bool:
    system, inside = _locate(path)
    return system.get_file_info(inside).type != fs.FileType.NotFound


def stat_of(path: str) -> FileStat | None:
    """Look up a file's size and time. Return None if it is missing, or is a folder."""
    system, inside = _locate(path)
    entry = system.get_file_info(inside)
    return _stat(path, entry) if entry.is_file else None


def _stat(path: str, file: fs.FileInfo) -> FileStat:
    return FileStat(path, size=file.size or 0, modified_ns=file.mtime_ns or 0)


def names_in(folder: str) -> set[str]:
    """List the files and folders directly in a folder, hidden ones too. A missing folder has none."""
    return {entry.base_name for entry in _entries(folder)}


def sizes_in(folder: str) -> dict[str, int]:
    """Return the size of each file directly in a folder, hidden ones too."""
    return {entry.base_name: entry.size or 0 for entry in _entries(folder) if entry.is_file}


def _entries(folder: str) -> list[fs.FileInfo]:
    system, inside = _locate(folder)
    return system.get_file_info(fs.FileSelector(inside, allow_not_found=True))


def open_seekable(path: str) -> pa.NativeFile:
    system, inside = _locate(path)
    return system.open_input_file(inside)


@contextmanager
def open_unpacked(path: str) -> Iterator[IO[bytes]]:
    """Open a user's file as a stream of bytes, which is inflated if it starts like gzip, whatever its name."""
    from isal import igzip, isal_zlib

    try:
        with open(path, "rb") if is_local(path) else open_seekable(path) as raw:
            is_gzip = raw.read(len(GZIP_MAGIC)) == GZIP_MAGIC
            raw.seek(0)
            stream = igzip.IGzipFile(fileobj=raw) if is_gzip else raw
            yield cast(IO[bytes], stream)  # both are binary files, which their stubs do not say
    except EOFError:
        raise InputError(f"{path}: the gzip file is truncated. Copy or download it again.") from None
    except (igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise InputError(f"{path}: the gzip file is damaged ({error}). Copy or download it again.") from None
    except PermissionError as error:
        if error.filename != path:
            raise
        raise InputError(f"{path}: permission to read it was denied.") from None


def read_bytes(path: str) -> bytes:
    with open_seekable(path) as file:
        return file.read()


def create(path: str) -> pa.NativeFile:
    """Open a new file for writing, and make its folder if need be."""
    system, inside = _locate(path)
    if not s3.is_s3(path):  # S3 has no folders
        system.create_dir(posixpath.dirname(inside))
    return system.open_output_stream(inside, compression=None)


def write_atomically(path: str, content: bytes) -> None:
    """Write a file so that readers see the old content or the new, never a part."""
    move(write_draft(path, content), path)


def write_draft(path: str, content: bytes) -> str:
    """Write a hidden file beside `path`, to be moved there later, and return its path."""
    with drafted(path) as (file, draft):
        file.write(content)
    return draft


@contextmanager
def drafted(path: str) -> Iterator[tuple[pa.NativeFile, str]]:
    """Open a hidden file beside `path`, and give it with its own path. It is removed if writing it fails."""
    folder, name = posixpath.split(path)
    draft = join(folder, f".{name}.{uuid.uuid4().hex}")
    try:
        file = create(draft)
    except OSError as error:
        is_explained_elsewhere = not is_local(path) or DISK_FULL.search(str(error)) is not None
        if is_explained_elsewhere:
            raise
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"{path}: cannot be written: {cause}.") from None
    try:
        with file:
            yield file, draft
    except BaseException:
        delete(draft)
        raise


def move(path: str, target: str) -> None:
    """Move a file within one filesystem, replacing any file at the target."""
    system, inside = _locate(path)
    _, target_inside = _locate(target)
    system.move(inside, target_inside)


def copy(path: str, target: str) -> None:
    """Copy a file that never changes. On one local disk the copy is a hard link, which takes no space."""
    if is_local(path) and is_local(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with suppress(OSError):
            os.link(path, target)
            return
    with open_seekable(path) as file, drafted(target) as (sink, draft):
        shutil.copyfileobj(file, sink)
    move(draft, target)


def delete(path: str) -> None:
    """Delete a file, if it is there."""
    system, inside = _locate(path)
    with suppress(FileNotFoundError):
        system.delete_file(inside)


def delete_folder(path: str) -> None:
    """Delete a folder with all that it holds, if it is there."""
    system, inside = _locate(path)
    with suppress(FileNotFoundError):
        system.delete_dir(inside)
