"""The study file's JSON schema, with which an editor completes keys and marks misspelt ones."""

from importlib.resources import files

from newsalpha.storage import filesystem
from newsalpha.storage.owned import OUR_FOLDER

_NAME = "study.schema.json"

# It names a copy beside the study file, so that it needs no network and holds when the folder is moved.
SCHEMA_COMMENT = f"# yaml-language-server: $schema={OUR_FOLDER}/{_NAME}"


def write_schema(folder: str) -> None:
    """Copy the schema to where `SCHEMA_COMMENT` points from a study file in this folder."""
    schema = files("newsalpha.settings") / _NAME
    filesystem.write_atomically(filesystem.join(folder, OUR_FOLDER, _NAME), schema.read_bytes())
