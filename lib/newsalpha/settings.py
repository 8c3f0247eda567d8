"""Every key of a study file, with its type and default."""

import os
import re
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


def _one_group(pattern: str) -> str:
    try:
        if re.compile(pattern).groups == 1:
            return pattern
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    raise ValueError("needs one group in parentheses around the symbol, such as news_(.*).csv")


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
    where: dict[str, Words] = {}
    header: Words = ()
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"
    date_order: Literal["dmy", "mdy"] | None = None
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given


class SymbolSource(Source):
    """An input whose files may lack a symbol column."""

    symbol: str | None = None
    symbol_pattern: Annotated[str, AfterValidator(_one_group)] | None = None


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


class Ingest(Section):
    max_broken_share: Annotated[float, Field(ge=0, le=1)] = 0.01
    missing_files: Literal["error", "keep", "remove"] = "error"


class Documents(Section):
    unit: Literal["session", "story"] = "session"
    cutoff_minutes: Annotated[float, Field(ge=0, le=240)] = 15
    relevance: Literal["name", "tags"] = "name"
    min_name_density: Amount = 2
    max_companies: Positive = 10
    overrides: Source | None = None


class Text(Section):
    language: Annotated[str, Field(pattern="^[a-z]{2}$")] = "en"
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
    drop_words: Words = ()
    keep_words: Words = ()


class Novelty(Section):
    stories: Annotated[int, Field(ge=1, le=1000)] = 10
    min_novelty: Annotated[float, Field(ge=0, le=1)] = 0
    max_staleness: Annotated[float, Field(ge=0, le=1)] = 1

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {} if given is True else given


class Annotator(Section):
    preset: Literal["sentences", "tokens", "lemmas", "stems"] | None = None
    lemmatizer: Location | None = None
    pipeline: Location | None = None
    reads: Literal["text", "readable"] | None = None
    input_column: str = "text"
    outputs: dict[Literal["tokens", "sentences", "entities", "embedding"], str] = {}
    jar: Location | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"preset": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_pipeline(self) -> Self:
        if (self.preset is None) == (self.pipeline is None):
            raise ValueError("give either `preset` or `pipeline`")
        if bool(self.pipeline) != bool(self.outputs):
            raise ValueError("a `pipeline`, and only a pipeline, needs `outputs`, such as {tokens: ITS_COLUMN}")
        return self


Measure = Literal["plain", "rolling_mean", "market", "jensen", "ff3", "ff5"]


class Labels(Section):
    baseline: Measure = "market"
    window: Literal["daily", "event", "forward"] = "daily"
    horizon: Annotated[int, Field(ge=1, le=1260)] = 1
    scale: Literal["volatility"] | None = None
    threshold: Amount = 0.01
    thresholds: Annotated[tuple[Amount, ...], BeforeValidator(_listed)] = tuple(step / 200 for step in range(1, 10))

    @model_validator(mode="before")
    @classmethod
    def _scaled_thresholds_are_in_deviations(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("scale"):
            return {"threshold": 0.5, "thresholds": [step / 4 for step in range(1, 10)]} | given
        return given

    @model_validator(mode="after")
    def _threshold_is_no_percentage(self) -> Self:
        if not self.scale and max((self.threshold, *self.thresholds)) >= 1:
            raise ValueError("a threshold is a return: write 0.01 for 1%")
        return self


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
    exchange: Annotated[str, AfterValidator(str.upper)]
    news: Annotated[tuple[NewsSource, ...], BeforeValidator(_listed), Field(min_length=1)]
    companies: CompanySource
    membership: MembershipSource | None = None
    prices: PriceSource
    index: PriceSource
    rates: Source | None = None
    factors: Source | None = None
    ticks: Annotated[tuple[TickSource, ...], BeforeValidator(_listed)] = ()
    as_of: AwareDatetime | None = None
    ingest: Ingest = Ingest()
    documents: Documents = Documents()
    text: Text = Text()
    novelty: Novelty | None = None
    annotator: Annotator | None = None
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

    @model_validator(mode="after")
    def _factors_are_given(self) -> Self:
        if self.labels.baseline in ("ff3", "ff5") and not self.factors:
            raise ValueError(f"labels.baseline: {self.labels.baseline} needs Ken French's daily file as `factors`")
        return self

    def dump(self, keys: Sequence[str]) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(keys))

    def only(self, keys: Sequence[str]) -> Self:
        """A copy that lacks every other key, so that a stage cannot read a setting that its fingerprint ignores."""
        part = self.model_copy()
        for key in type(self).model_fields.keys() - set(keys):
            del part.__dict__[key]
        return part

    def paths(self, keys: Sequence[str]) -> Iterator[str]:
        """Every input that these keys name."""
        return (path for key in keys for path in _paths_in(getattr(self, key)))


def _paths_in(value: Any) -> Iterator[str]:
    if isinstance(value, Source):
        yield value.path
    if isinstance(value, Annotator):
        yield from filter(None, (value.pipeline, value.lemmatizer))
    for inner in vars(value).values() if isinstance(value, Section) else value if isinstance(value, tuple) else ():
        yield from _paths_in(inner)
