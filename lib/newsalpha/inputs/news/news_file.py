"""The unit in which news is read and accounted for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from newsalpha.settings import NewsSource
from newsalpha.storage import filesystem
from newsalpha.storage.filesystem import FileStat
from newsalpha.storage.parts import digest_of

_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class NewsFile:
    """What is read as a whole and has one row in the files table: a file, or a folder of pages."""

    source: NewsSource
    stat: FileStat
    pages: tuple[FileStat, ...] = ()  # the files in the folder
    metadata: tuple[FileStat, ...] = ()  # the lists that describe those pages
    other_sources: tuple[NewsSource, ...] = ()  # further entries that name it, each with its own `where` and clock

    def stamp(self) -> str:
        """Hash the sizes and times, which a move keeps."""
        return digest_of([(member.size, member.modified_ns) for member in self._members()])

    @cached_property
    def mark(self) -> str:
        """Hash the content, which a copy keeps too."""
        return self.mark_by([_checksum(member) for member in self._members()])

    def mark_by(self, checksums: Sequence[int]) -> str:
        """Make the mark from the CRC of each file."""
        return digest_of([(member.size, crc) for member, crc in zip(self._members(), checksums, strict=True)])

    def _members(self) -> list[FileStat]:
        return [*self.pages, *self.metadata] or [self.stat]


def _checksum(stat: FileStat) -> int:
    """Compute a file's CRC. A gzip file ends with a checksum of its content, so only its two ends are read."""
    from isal import isal_zlib

    with filesystem.open_seekable(stat.path) as file:
        head = file.read(_BLOCK_BYTES)
        checksum = isal_zlib.crc32(head)
        if head.startswith(filesystem.GZIP_MAGIC):
            file.seek(max(stat.size - _BLOCK_BYTES, 0))
        while block := file.read(_BLOCK_BYTES):
            checksum = isal_zlib.crc32(block, checksum)
    return int(checksum)
