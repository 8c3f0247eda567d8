"""The keys of a study's inputs."""

import os
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from newsalpha.settings.types import Location, Section, Words, Zone, known_encoding, one_group

NO_COPY_YET = "spark-table"  # the `path` of a table of Spark's, until the study's output folder is known


class Source(Section):
    """The files of one input, and how to read them as a table."""

    path: Location  # a file, a folder or a glob
    columns: dict[str, str] = {}  # what the files call each of our columns
    where: dict[str, Words] = {}  # keeps the rows in which each of these columns has one of these values
    sheet: Words = Field(default=(), exclude_if=lambda sheets: not sheets)  # of a workbook; by default all that fit
    records: str | None = Field(default=None, exclude_if=lambda path: path is None)  # the dotted path to JSON's records
    header: Words = ()  # the titles, for files that have none
    encoding: Annotated[str, AfterValidator(known_encoding)] = "utf-8"
    date_order: Literal["dmy", "mdy"] | None = None
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        """Let a path alone stand for an input with no other key."""
        return {"path": os.fspath(given)} if isinstance(given, str | os.PathLike) else given


class SymbolSource(Source):
    """An input whose files may lack a symbol column."""

    symbol: str | None = None  # that of every row
    symbol_pattern: Annotated[str, AfterValidator(one_group)] | None = None  # finds it in a file's path


class NewsSource(SymbolSource):
    """An entry under `news`. Whether its format exists and takes its keys is checked in `inputs.news.formats`."""

    format: str = "table"
    timezone: Zone | None = None  # of the times that carry none
    false_zone: Literal["ignore", "reversed"] | None = None  # how the zone that the times claim is wrong
    shift_hours: Annotated[float, Field(ge=-48, le=48)] = 0
    metadata: Source | None = None  # a list that describes the files
    # Passes over the symbols that the files seem to have.
    tag_by: Literal["text"] | None = Field(default=None, exclude_if=lambda value: value is None)
    keep_columns: Words | None = Field(default=None, exclude_if=lambda titles: titles is None)
    """The table's other columns to keep for `by`, which are by default the first 40."""
    table: str | None = Field(default=None, min_length=1, exclude_if=lambda name: name is None)
    """The name of a table in Spark's catalog, which is read in place of a `path`."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        given = super().expand(given)
        names_a_table = isinstance(given, dict) and given.get("table")
        return {"path": NO_COPY_YET, **given} if names_a_table else given

    @model_validator(mode="after")
    def _false_zone_has_a_true_one(self) -> Self:
        if self.false_zone and not self.timezone:
            raise ValueError("false_zone needs the true zone as `timezone`")
        return self


class CompanySource(Source):
    """The list of companies, with their symbols and names."""

    same_as: dict[str, str] = {}


class MembershipSource(Source):
    """When each company was a member of the index."""

    end_inclusive: bool | None = None  # whether a company is still a member on its end date
    current: Source | None = None  # today's members, where the input lists only changes


class PriceSource(SymbolSource):
    """Daily prices, of the stocks or of the index."""

    dividends: bool | None = None  # whether the prices include them
    missing_delisting_return: Annotated[float, Field(ge=-1)] = -0.3


class TickSource(SymbolSource):
    """Trades, quotes or bars within the day."""

    timezone: Zone | None = None
    day: date | None = None  # for files that hold only times of day
    bar_seconds: Annotated[float, Field(gt=0)] | None = None
    stamped_at: Literal["start", "end"] | None = None  # which end of a bar its time is


class SignalSource(Source):
    """The user's own scores, which take the place of news and a model."""

    timezone: Zone | None = None
