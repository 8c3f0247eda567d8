"""Where a study's variants lie, and which study an output folder is a variant of."""

import posixpath
import re
from collections.abc import Iterable

from newsalpha.storage import filesystem
from newsalpha.storage.owned import OUR_FOLDER
from newsalpha.storage.parts import digest_of

_VARIANTS = "variants"
_OTHER_FILES_MARK = f"{OUR_FOLDER}/reads-other-files"
_LONGEST_SLUG = 60
_DIGEST_LENGTH = 8
_FOLDER_NAME = re.compile(rf".*-[0-9a-f]{{{_DIGEST_LENGTH}}}")


def variant_folder(out: str, changes: Iterable[str]) -> str:
    """Name a variant's output folder after its changes, in whatever order they come, and safely for any disk."""
    in_order = sorted(changes)
    slug = re.sub(r"[^A-Za-z0-9_.]+", "-", "-".join(in_order))[:_LONGEST_SLUG].strip("-.")
    return filesystem.join(out, _VARIANTS, f"{slug}-{digest_of(in_order)[:_DIGEST_LENGTH]}")


def variant_folders(out: str) -> list[str]:
    """List the output folders of all variants that a study has run."""
    parent = filesystem.join(out, _VARIANTS)
    if filesystem.stat_of(parent):  # a file of the user's
        return []
    names = filesystem.names_in(parent) - filesystem.sizes_in(parent).keys()
    return [filesystem.join(parent, name) for name in sorted(names) if _FOLDER_NAME.fullmatch(name)]


def head_of_family(out: str) -> str:
    """Find the output folder of the study that this one is a variant of. Any other folder is its own head."""
    parent, name = posixpath.split(out)
    is_variant = posixpath.basename(parent) == _VARIANTS and _FOLDER_NAME.fullmatch(name)
    return head_of_family(posixpath.dirname(parent)) if is_variant else out


def mark_as_reading_other_files(variant: str) -> None:
    """Note that a variant names other files than its study. They are a choice, and not the same data renewed."""
    filesystem.write_atomically(filesystem.join(variant, _OTHER_FILES_MARK), b"")


def reads_other_files(out: str) -> bool:
    return head_of_family(out) != out and filesystem.exists(filesystem.join(out, _OTHER_FILES_MARK))
