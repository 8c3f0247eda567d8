"""Every key of a study file, with its type and default."""

import os
import zoneinfo
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from newsalpha.core import storage
from newsalpha.errors import did_you_mean


def _resolved(path: str, info: ValidationInfo) -> str:
    return storage.resolve(path, (info.context or {}).get("folder", os.getcwd()))


def _known_zone(zone: str) -> str:
    try:
        zoneinfo.ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(zone, sorted(zoneinfo.available_timezones()))
        raise ValueError(
            f"unknown time zone '{zone}'. {hint if '?' in hint else 'Name one like America/New_York.'}"
        ) from None
    return zone


def _known_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding '{encoding}'") from None
    return encoding


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Location = Annotated[str, Field(min_length=1), AfterValidator(_resolved)]
Zone = Annotated[str, AfterValidator(_known_zone)]
Share = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(ge=0)]
Words = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, given: Any) -> Any:
        given = cls.expand(given)
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {did_you_mean(str(key), cls.model_fields)}")
        return given

    @classmethod
    def expand(cls, given: Any) -> Any:
        """The mapping that a short form stands for."""
        return {} if given is None else given


class Source(Section):
    path: Location
    columns: dict[str, str] = {}
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given


class NewsSource(Source):
    format: Literal["mrn", "table"] = "table"
    timezone: Zone | None = None


class MembershipSource(Source):
    end_inclusive: bool = False


class PriceSource(Source):
    dividends: bool | None = None


class Ingest(Section):
    max_broken_share: Annotated[float, Field(ge=0, le=1)] = 0.01
    missing_files: Literal["error", "keep", "remove"] = "error"


class Documents(Section):
    cutoff_minutes: Annotated[float, Field(ge=0, le=240)] = 15
    relevance: Literal["name", "tags"] = "name"
    min_name_density: Amount = 2
    max_companies: Positive = 10


class Text(Section):
    language: Literal["en", "sv"] = "en"
    boilerplate: bool = True
    lower_case: bool = True
    contractions: bool = True
    letters_only: bool = True
    one_letter_words: bool = True
    stop_words: bool = True
    wire_noise: bool = True
    dedup_window: Annotated[int, Field(ge=0, le=100)] = 5
    company_names: bool = True
    stem: bool = False


class Labels(Section):
    baseline: Literal["market", "rolling_mean", "none"] = "market"
    threshold: Annotated[float, Field(ge=0, lt=1)] = 0.01


class Split(Section):
    test_from: date | None = None
    refit_sessions: Positive | None = None
    validation_share: Annotated[float, Field(gt=0, lt=1)] = 0.2
    gap_sessions: Annotated[int, Field(ge=0)] = 5


class Logistic(Section):
    name: Literal["logistic"]
    label: Annotated[str, Field(pattern=r"^[\w.-]+$")] | None = None
    ngrams: Annotated[int, Field(ge=1, le=5)] = 2
    max_features: Positive = 25_000
    min_df: Positive = 2
    max_df: Share = 1.0
    C: Annotated[tuple[Annotated[float, Field(gt=0)], ...], BeforeValidator(_listed), Field(min_length=1)] = (
        0.1,
        1,
        10,
    )
    class_weight: Literal["balanced"] | None = "balanced"

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @property
    def title(self) -> str:
        return self.label or self.name


class Backtest(Section):
    share: Share | None = None
    min_confidence: Share | None = None
    max_positions: Positive = 20
    hold: Positive = 1
    side: Literal["long_short", "long"] = "long_short"
    cost_bps: Amount = 5
    borrow_bps: Amount = 30

    @model_validator(mode="before")
    @classmethod
    def _one_rule_for_signals(cls, given: Any) -> Any:
        given = cls.expand(given)
        if not isinstance(given, dict):
            return given
        if given.get("min_confidence") is None:
            return given if given.get("share") is not None else {**given, "share": 0.3}
        if given.get("share") is not None:
            raise ValueError("give share or min_confidence, not both (on the command line: --set backtest.share=null)")
        return given


class Settings(Section):
    name: str = "study"
    exchange: str
    news: Annotated[tuple[NewsSource, ...], BeforeValidator(_listed), Field(min_length=1)]
    companies: Source
    membership: MembershipSource | None = None
    prices: PriceSource
    index: PriceSource
    rates: Source | None = None
    as_of: AwareDatetime | None = None
    ingest: Ingest = Ingest()
    documents: Documents = Documents()
    text: Text = Text()
    labels: Labels = Labels()
    split: Split = Split()
    models: Annotated[tuple[Logistic, ...], BeforeValidator(_listed), Field(min_length=1)] = (
        Logistic(name="logistic"),
    )
    backtest: Backtest = Backtest()
    shortcuts: Annotated[tuple[Literal["ignore_clock", "no_costs"], ...], BeforeValidator(_listed)] = ()
    seed: Annotated[int, Field(ge=0)] = 0
    store: Location | None = None
    spark: dict[str, str | bool] = {}

    @field_validator("models")
    @classmethod
    def _titles_differ(cls, models: tuple[Logistic, ...]) -> tuple[Logistic, ...]:
        if len({model.title for model in models}) < len(models):
            raise ValueError("two models have the same name; give each a different `label`")
        return models

    def dump(self, keys: Sequence[str]) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(keys))

    def only(self, keys: Sequence[str]) -> Self:
        """A copy that lacks every other key, so that a stage cannot read a setting that its fingerprint ignores."""
        part = self.model_copy()
        for key in type(self).model_fields.keys() - set(keys):
            del part.__dict__[key]
        return part

    def paths(self, keys: Sequence[str]) -> Iterator[str]:
        for key in keys:
            yield from (source.path for source in _listed(getattr(self, key)) if isinstance(source, Source))
