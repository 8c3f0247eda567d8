"""The keys of a study's inputs."""

import os
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from newsalpha.settings.types import Location, Section, Words, Zone, known_encoding, one_group

NO_COPY_YET = "spark-table"  # the `path` of a table of Spark's, until the study's output folder is known


class Source(Section):
    """The files of one input, and how to read them as a table."""

    path: Location
    """A file, a folder or a glob, in which `**` spans folders."""
    columns: dict[str, str] = {}
    """The files' title for each of our columns that is not recognised, such as `{time: published}`."""
    where: dict[str, Words] = {}
    """Keeps the rows that have one of these values, in any letter case, such as `{source: [Reuters, AP]}`."""
    sheet: Words = Field(default=(), exclude_if=lambda sheets: not sheets)
    """The sheets of a workbook to read, which are by default all that hold the table."""
    records: str | None = Field(default=None, exclude_if=lambda path: path is None)
    """The dotted path to the records in a JSON file, such as `data.items`; known vendors need none."""
    header: Words = ()
    """The columns' titles, for files that have no header row."""
    encoding: Annotated[str, AfterValidator(known_encoding)] = "utf-8"
    """The files' text encoding, such as `cp1252` or `utf-16`."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether the day or the month comes first, where no date in the file settles it."""
    time_format: str | None = None
    """A `strptime` pattern, for times whose spelling is not recognised."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where no number in the file settles it."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        """Let a path alone stand for an input with no other key."""
        return {"path": os.fspath(given)} if isinstance(given, str | os.PathLike) else given


class SymbolSource(Source):
    """An input whose files may lack a symbol column."""

    symbol: str | None = None
    """The symbol of every row, or the one index to take from a file of several."""
    symbol_pattern: Annotated[str, AfterValidator(one_group)] | None = None
    """A regular expression whose one group finds the symbol in a file's path, such as `px-(.*).csv`."""


class NewsSource(SymbolSource):
    """An entry under `news`. Whether its format exists and takes its keys is checked in `inputs.news.formats`."""

    format: str = "table"
    """The reader: `table`, which also takes vendors' replies, `mrn`, `edgar`, `nordic`, or one of your own."""
    timezone: Zone | None = None
    """The zone of the times that carry none, such as `America/New_York`."""
    false_zone: Literal["ignore", "reversed"] | None = None
    """For stamps whose zone is false: they show the clock of `timezone`, or were converted the wrong way round."""
    shift_hours: Annotated[float, Field(ge=-48, le=48)] = 0
    """Hours that are added to every stamp, such as for a vendor's delay."""
    metadata: Source | None = None
    """For `nordic`, the exchange's listing that names each page's company."""
    tag_by: Literal["text"] | None = Field(default=None, exclude_if=lambda value: value is None)
    """Finds the companies by their names in the text, whatever symbols the files seem to have."""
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
    """Symbols that other files use for one in this table, such as `{BKNG: PCLN}`."""


class MembershipSource(Source):
    """When each company was a member of the index."""

    end_inclusive: bool | None = None
    """Whether a company is still a member on its end date, which by default it is only in CRSP's files."""
    current: Source | None = None
    """The members after the last change, where the input lists only changes."""


class PriceSource(SymbolSource):
    """Daily prices, of the stocks or of the index."""

    dividends: bool | None = None
    """Whether the closes include dividends; an adjusted close is taken to."""
    missing_delisting_return: Annotated[float, Field(ge=-1)] = -0.3
    """The return of a stock that CRSP shows as delisted for cause, without saying what it paid."""


class TickSource(SymbolSource):
    """Trades, quotes or bars within the day."""

    timezone: Zone | None = None
    """The zone of the times that carry none."""
    day: date | None = None
    """The date of files that hold only times of day."""
    bar_seconds: Annotated[float, Field(gt=0)] | None = None
    """A bar's length, which is by default the commonest step between stamps."""
    stamped_at: Literal["start", "end"] | None = None
    """Which end of a bar its time is: by default its start, and in Eikon's files its end."""


class SignalSource(Source):
    """The user's own scores, which take the place of news and a model."""

    timezone: Zone | None = None
    """The zone of the times that carry none."""
