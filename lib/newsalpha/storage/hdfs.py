"""HDFS as one of pyarrow's filesystems, through hdfs-native, which needs no JVM and no libhdfs.

The client reads Hadoop's own configuration from HADOOP_CONF_DIR. deltalake has the same client built in.
"""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyarrow import fs

from newsalpha.errors import InputError

if TYPE_CHECKING:
    from hdfs_native import Client, FileReader, FileStatus, FileWriter

PREFIX = "hdfs://"
_NANOSECONDS_IN_MILLISECOND = 1_000_000
_READ_AHEAD_BYTES = 1 << 16  # each read is a request to a data node, so small ones are gathered


def is_hdfs(path: str) -> bool:
    return path.startswith(PREFIX)


def split(path: str) -> tuple[str, str]:
    """Split a URL into that of its name node, and the path there."""
    host, _, inside = path.removeprefix(PREFIX).partition("/")
    return f"{PREFIX}{host}", f"/{inside}"


@cache
def client(name_node: str) -> "Client":
    """Connect to a name node or a name service, once for each process."""
    from hdfs_native import Client

    # The default waits minutes for a standby to take over. A URL with a port names one node, which has none.
    has_port = ":" in name_node.removeprefix(PREFIX)
    options = {"dfs.client.failover.max.attempts": "2"} if has_port else {}
    with explained(name_node):
        return Client(name_node, options)


def arrow_filesystem(name_node: str) -> fs.FileSystem:
    return fs.PyFileSystem(_Handler(name_node))


@contextmanager
def explained(url: str) -> Iterator[None]:
    """Turn a failure of HDFS into an InputError, without the name node's stack. Callers see to missing files."""
    try:
        yield
    except (FileNotFoundError, FileExistsError):
        raise
    except (OSError, RuntimeError) as error:
        cause = str(error).replace("\\n", "\n").partition("\n")[0]
        raise InputError(
            f"{url}: HDFS failed: {cause[:400]}. Check the path, its permissions and HADOOP_CONF_DIR."
        ) from None


class _Source(io.RawIOBase):
    """A file to read. The client's own panics at a seek past the end, which is allowed in any other file."""

    def __init__(self, file: "FileReader", url: str) -> None:
        self._file = file
        self._url = url
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._file.size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._file.size - self._position)
        if count <= 0:
            return 0
        with explained(self._url):
            buffer[:count] = self._file.read_range(self._position, count)
        self._position += count
        return count


class _Sink(io.RawIOBase):
    """A file to write. The client's own never says that it is closed."""

    def __init__(self, file: "FileWriter", url: str) -> None:
        self._file = file
        self._url = url

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        with explained(self._url):
            return self._file.write(bytes(content))

    def close(self) -> None:
        if not self.closed:
            super().close()
            with explained(self._url):
                self._file.close()


class _Handler(fs.FileSystemHandler):
    """The operations that `storage.filesystem` uses. Deleting what is missing is no error."""

    def __init__(self, name_node: str) -> None:
        self._name_node = name_node

    @contextmanager
    def _client_for(self, path: str) -> Iterator["Client"]:
        with explained(self._name_node + path):
            yield client(self._name_node)

    def get_type_name(self) -> str:
        return "hdfs"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: Any) -> Any:
        return [self._look_up(path) for path in paths]

    def _look_up(self, path: str) -> fs.FileInfo:
        try:
            with self._client_for(path) as hdfs:
                return _described(hdfs.get_file_info(path))
        except FileNotFoundError:
            return fs.FileInfo(path, fs.FileType.NotFound)

    def get_file_info_selector(self, selector: fs.FileSelector) -> list[fs.FileInfo]:
        try:
            with self._client_for(selector.base_dir) as hdfs:
                return [_described(status) for status in hdfs.list_status(selector.base_dir, selector.recursive)]
        except FileNotFoundError:
            if selector.allow_not_found:
                return []
            raise

    def create_dir(self, path: str, recursive: bool) -> None:
        with self._client_for(path) as hdfs:
            hdfs.mkdirs(path, create_parent=recursive)

    def delete_dir(self, path: str) -> None:
        with self._client_for(path) as hdfs:
            hdfs.delete(path, recursive=True)

    def delete_file(self, path: str) -> None:
        with self._client_for(path) as hdfs:
            hdfs.delete(path)

    def move(self, src: str, dest: str) -> None:
        with self._client_for(src) as hdfs:
            hdfs.rename(src, dest, overwrite=True)

    def open_input_file(self, path: str) -> pa.PythonFile:
        with self._client_for(path) as hdfs:
            source = _Source(hdfs.read(path), self._name_node + path)
        return pa.PythonFile(io.BufferedReader(source, _READ_AHEAD_BYTES), mode="r")

    open_input_stream = open_input_file

    def open_output_stream(self, path: str, metadata: object) -> pa.PythonFile:
        from hdfs_native import WriteOptions

        with self._client_for(path) as hdfs:
            sink = _Sink(hdfs.create(path, WriteOptions(overwrite=True)), self._name_node + path)
        return pa.PythonFile(sink, mode="w")

    def _unused(self, *arguments: object, **options: object) -> Any:
        raise NotImplementedError

    copy_file = delete_dir_contents = delete_root_dir_contents = open_append_stream = _unused


def _described(status: "FileStatus") -> fs.FileInfo:
    if status.isdir:
        return fs.FileInfo(status.path, fs.FileType.Directory)
    modified_ns = status.modification_time * _NANOSECONDS_IN_MILLISECOND
    return fs.FileInfo(status.path, fs.FileType.File, size=status.length, mtime_ns=modified_ns)
