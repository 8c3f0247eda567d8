"""The types that settings are made of."""

import os
import re
import zoneinfo
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from newsalpha.errors import did_you_mean
from newsalpha.storage import filesystem
from newsalpha.storage.schemas.columns import Measure as Measure


def resolved(path: str, info: ValidationInfo) -> str:
    """Make a path absolute. A relative one starts from the study file's folder, or else from the working directory."""
    context = info.context or {}
    return filesystem.resolve(path, context.get("folder", os.getcwd()))


def _known_zone(zone: str) -> str:
    try:
        zoneinfo.ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(zone, sorted(zoneinfo.available_timezones()))
        is_a_suggestion = hint.endswith("?")
        if not is_a_suggestion:  # the zones are too many to list
            hint = "Name one like America/New_York."
        raise ValueError(f"unknown time zone '{zone}'. {hint}") from None
    return zone


def known_encoding(encoding: str) -> str:
    """Refuse a name that is none of Python's text encodings."""
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding '{encoding}'") from None
    return encoding


def one_group(pattern: str) -> str:
    """Refuse a text that is not a regular expression with exactly one group."""
    try:
        group_count = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if group_count != 1:
        raise ValueError("needs one group in parentheses around the symbol, such as news_(.*).csv")
    return pattern


def listed(value: Any) -> Any:
    """Let one value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


Location = Annotated[str, Field(min_length=1), AfterValidator(resolved)]  # a path, glob or URL
Zone = Annotated[str, AfterValidator(_known_zone)]
Share = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(ge=0)]
Words = Annotated[tuple[str, ...], BeforeValidator(listed)]


class Section(BaseModel):
    """A group of keys in a study file. It is frozen, and an unknown key is an error that suggests a known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, given: Any) -> Any:
        given = cls.expand(given)
        if not isinstance(given, dict):  # pydantic says what is wrong with it
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {did_you_mean(str(key), cls.model_fields)}")
        return given

    @classmethod
    def expand(cls, given: Any) -> Any:
        """Return the mapping that a short form stands for. An empty section has all of its defaults."""
        return {} if given is None else given
