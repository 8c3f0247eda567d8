"""The keys of a study's inputs."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    model_validator,
)

from newsalpha.settings.types import Location, Section, Words, Zone, known_encoding, one_group


class Source(Section):
    path: Location
    columns: dict[str, str] = {}
    where: dict[str, Words] = {}
    header: Words = ()
    encoding: Annotated[str, AfterValidator(known_encoding)] = "utf-8"
    date_order: Literal["dmy", "mdy"] | None = None
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given


class SymbolSource(Source):
    """An input whose files may lack a symbol column."""

    symbol: str | None = None
    symbol_pattern: Annotated[str, AfterValidator(one_group)] | None = None


class NewsSource(SymbolSource):
    format: Literal["mrn", "table", "nordic"] = "table"
    timezone: Zone | None = None
    false_zone: Literal["ignore", "reversed"] | None = None
    shift_hours: Annotated[float, Field(ge=-48, le=48)] = 0
    metadata: Source | None = None

    @model_validator(mode="after")
    def _keys_fit_the_format(self) -> Self:
        if self.false_zone and not self.timezone:
            raise ValueError("false_zone needs the true zone as `timezone`")
        if (self.format == "nordic") != (self.metadata is not None):
            raise ValueError("`format: nordic` and `metadata`, the list that names each page's company, go together")
        takes = {"mrn": {"path", "format"}, "nordic": {"path", "format", "metadata", "encoding", "timezone"}}
        if idle := sorted(self.model_fields_set - takes.get(self.format, self.model_fields_set)):
            raise ValueError(f"'{idle[0]}' has no meaning with `format: {self.format}`")
        return self


class CompanySource(Source):
    same_as: dict[str, str] = {}


class MembershipSource(Source):
    end_inclusive: bool | None = None
    current: Source | None = None


class PriceSource(SymbolSource):
    dividends: bool | None = None
    missing_delisting_return: Annotated[float, Field(ge=-1)] = -0.3


class TickSource(SymbolSource):
    timezone: Zone | None = None
    day: date | None = None
    bar_seconds: Annotated[float, Field(gt=0)] | None = None
    stamped_at: Literal["start", "end"] | None = None


class SignalSource(Source):
    timezone: Zone | None = None
