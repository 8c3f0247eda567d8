"""What a lease is made of on S3 and on HDFS: a token that changes in one step, so that of two rivals one succeeds."""

import posixpath
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol
from urllib.parse import quote, unquote

from newsalpha.storage import hdfs, s3

_CLOCK_SKEW_SECONDS = 900  # S3 refuses requests from a clock that is further off


@dataclass(frozen=True)
class Holding:
    """The state in which a token was found."""

    holder: str
    tag: str  # new at each write
    least_age_seconds: float  # whatever the clocks say, it was written at least this long ago


class Token(Protocol):
    def write(self, holder: str, over: str | None) -> str | None:
        """Write the token if it still has the tag `over`, or with None if there is none. Return its new tag if so."""

    def read(self) -> Holding | None:
        """Return None if there is no token."""

    def delete(self) -> None: ...


def token_at(path: str) -> Token:
    return _S3Token(path) if s3.is_s3(path) else _HdfsToken(path)


class _S3Token:
    """An object that changes only by conditional writes."""

    def __init__(self, path: str) -> None:
        folder, self._name = posixpath.split(path)
        self._store = s3.object_store(folder)

    def write(self, holder: str, over: str | None) -> str | None:
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        content = f"{holder}\n{uuid.uuid4()}".encode()  # new each time, since the tag is its hash
        try:
            return self._store.put(self._name, content, mode={"e_tag": over} if over else "create")["e_tag"]
        except (AlreadyExistsError, PreconditionError, FileNotFoundError):
            return None

    def read(self) -> Holding | None:
        try:
            found = self._store.get(self._name)
        except FileNotFoundError:
            return None
        tag = str(found.meta["e_tag"])
        age = datetime.now(UTC) - found.meta["last_modified"]
        holder = bytes(found.bytes()).decode(errors="replace").partition("\n")[0]
        return Holding(holder, tag, least_age_seconds=age.total_seconds() - _CLOCK_SKEW_SECONDS)

    def delete(self) -> None:
        self._store.delete(self._name)


class _HdfsToken:
    """A folder with one entry, whose name is the tag and holds the holder's.

    HDFS has no conditional write, but a rename is one step, and fails if its source is gone or its target exists.
    """

    def __init__(self, path: str) -> None:
        self._url = path
        name_node, self._folder = hdfs.split(path)
        self._client = hdfs.client(name_node)

    def write(self, holder: str, over: str | None) -> str | None:
        if over is None and self.read() is not None:
            return None
        tag = f"{quote(holder, safe='')}@{uuid.uuid4().hex}"
        try:
            with hdfs.explained(self._url):
                if over:
                    self._client.rename(f"{self._folder}/{over}", f"{self._folder}/{tag}")
                else:
                    self._create(tag)
        except (FileExistsError, FileNotFoundError):
            return None
        return tag

    def _create(self, tag: str) -> None:
        draft = f"{self._folder}.{uuid.uuid4().hex}"
        self._client.mkdirs(f"{draft}/{tag}", create_parent=True)
        try:
            self._client.rename(draft, self._folder)
        finally:
            self._client.delete(draft, recursive=True)

    def read(self) -> Holding | None:
        try:
            with hdfs.explained(self._url):
                names = [posixpath.basename(entry.path) for entry in self._client.list_status(self._folder)]
        except FileNotFoundError:
            return None
        tag = names[0] if len(names) == 1 else ""  # any other folder is not ours, and has no holder
        return Holding(holder=unquote(tag.rpartition("@")[0]), tag=tag, least_age_seconds=0)

    def delete(self) -> None:
        self._client.delete(self._folder, recursive=True)
