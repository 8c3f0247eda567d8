"""From a study file and `--set` overrides to validated settings, or to a message that names the key."""

import os
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from newsalpha.errors import InputError, did_you_mean
from newsalpha.settings import Settings
from newsalpha.settings.overrides import Given
from newsalpha.settings.types import Section

AnySection = TypeVar("AnySection", bound=Section)

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000


def read_study_file(path: str) -> Given:
    """Read a study file's keys, without checking them."""
    keys = read_yaml(path, "the study file")
    if not isinstance(keys, dict):
        raise InputError(f"{path}: a study file holds keys and values, such as 'exchange: XNYS'.")
    return Given({"name": Path(path).stem} | keys, origin=path, folder=os.path.dirname(os.path.abspath(path)))


def settings_of(given: Given) -> Settings:
    return checked(Settings, given.keys, given.origin, given.folder)


def parse_assignment(assignment: str) -> tuple[str, object]:
    """Split the argument of `--set` into its key and its value, which is YAML."""
    key, equals, value = assignment.partition("=")
    if not (key and equals):
        raise InputError(f"--set {assignment}: expected key=value, such as backtest.cost_bps=10.")
    return key.strip(), parse_yaml(value, origin=f"--set {key}")


def parse_yaml(text: str | bytes, origin: str) -> object:
    """Parse a user's YAML into plain values. `origin` says in messages where it came from."""
    try:
        value = yaml.load(text, _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{origin}: not valid YAML: {str(error).splitlines()[0]}.") from None
    _require_few_values(value, origin)
    return value


def checked(kind: type[AnySection], given: object, origin: str, folder: str = ".") -> AnySection:
    """Validate plain values as a section of settings, or raise an InputError with a line for each faulty key."""
    try:
        return kind.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        raise InputError(f"{origin}: {_describe(error)}") from None


def read_yaml(path: str, what: str) -> object:
    """Read a small YAML file. `what` says in messages what it is, such as "the study file"."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read {what}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: {what} is at most {MAX_BYTES >> 20} MB. Is this a data file?")
    return parse_yaml(content, origin=path)


class _UniqueKeyLoader(yaml.SafeLoader):
    """Refuses a key that is given twice. YAML would keep the last, and so silently drop a setting."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def _require_few_values(root: object, origin: str) -> None:
    """Count the values at every depth, since aliases can make a small file stand for a huge or endless one."""
    values = [root]
    for value in values:  # the list grows as we go
        if isinstance(value, dict):
            values.extend(value.values())
        elif isinstance(value, list):
            values.extend(value)
        if len(values) > MAX_VALUES:
            raise InputError(f"{origin}: holds more than {MAX_VALUES:,} values.")


def _describe(error: ValidationError) -> str:
    line_by_key: dict[str, str] = {}
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"]))
        # pydantic also calls a list too short when it is only its entry that is bad.
        is_explained_already = any(earlier.startswith(f"{key}.") for earlier in line_by_key)
        if not is_explained_already:
            cause = _cause(problem)
            line_by_key[key] = f"{key}: {cause}" if key else cause
    return "\n  ".join(line_by_key.values())


def _cause(problem: ErrorDetails) -> str:
    """Put one of pydantic's complaints in the words of someone who writes a study file."""
    given = problem["input"]
    match problem["type"]:
        case "missing":
            return "this key is required."
        case "value_error":  # from one of our own validators
            return problem["msg"].removeprefix("Value error, ")
        case "literal_error":
            choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
            return f"'{given}' is not available. {did_you_mean(str(given), choices)}"
        case "timezone_aware":
            return "give a time with its zone, such as 2020-01-31T21:00:00Z."
        case "model_type":
            return f"expected keys and values, not {given!r:.60}."
        case _:
            return f"{problem['msg'].replace('Input should', 'should')}, not {given!r:.60}."
