"""The keys of a study file, with their types and defaults.

A store's folders are named by a digest of their settings. A key with `exclude_if` stays out of that digest while it has
its default, so that adding the key renamed no folder.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from operator import attrgetter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from newsalpha.settings.corpus import Annotator, Documents, Labels, Novelty, Text
from newsalpha.settings.inputs import (
    CompanySource,
    MembershipSource,
    NewsSource,
    PriceSource,
    SignalSource,
    Source,
    SymbolSource,
    TickSource,
)
from newsalpha.settings.models import ModelSpec
from newsalpha.settings.trading import Backtest, Intraday, Sweep
from newsalpha.settings.types import Location, Positive, Section, listed

if TYPE_CHECKING:
    import numpy as np

    from newsalpha.storage.sessions import Sessions


class Ingest(Section):
    """How much broken input is borne, and what becomes of the rows of news files that are gone."""

    max_broken_share: Annotated[float, Field(ge=0, le=1)] = 0.01
    """The run fails if more than this share of the news items cannot be read."""
    missing_files: Literal["error", "keep", "remove"] = "error"
    """Whether a news file that was ingested and is gone stops the run, or has its rows kept or removed."""
    forget: Annotated[tuple[Location, ...], BeforeValidator(listed)] = Field(
        default=(), exclude_if=lambda paths: not paths
    )
    """Files or globs that are gone, and whose rows may be lost too."""


class Split(Section):
    """How time is cut into training, validation and test periods."""

    test_from: date | None = None
    """The first day of the test period; without it, testing starts after 60 sessions and 100 labelled documents."""
    refit_sessions: Positive | None = None
    """The model is fitted again after this many test sessions; with `stack` and `test_from`, the default is 252."""
    validation_share: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The last share of the sessions before each test block, and at most 252 of them, is kept for validation."""
    gap_sessions: Annotated[int, Field(ge=0)] = 5
    """A label must end this many sessions before the next block starts."""


Shortcut = Literal[
    "ignore_clock",
    "last_version",
    "upsample_first",
    "random_split",
    "select_on_test",
    "survivors_only",
    "nearest_tick",
    "no_costs",
]


class Settings(Section):
    """A whole study file."""

    name: str = "study"
    """The report's title, which is by default the study file's name."""
    exchange: Annotated[str, AfterValidator(str.upper)]
    """The code of the calendar that decides sessions and cut-offs, such as `XNYS` or `XSTO`."""
    news: Annotated[tuple[NewsSource, ...], BeforeValidator(listed), Field(min_length=1)] = ()
    """The news files, as one input or a list; a study needs `news`, `signals` or both."""
    signals: SignalSource | None = None
    """Scores of your own, which are traded as they are, or set against the model if there is `news` too."""
    companies: CompanySource
    """The table of companies, with their symbols and names."""
    membership: MembershipSource | None = None
    """When each company was in the index; without it, a company is a member from its first price on."""
    prices: PriceSource
    """The stocks' daily prices."""
    index: PriceSource
    """The daily prices of the index that returns are measured against."""
    actions: SymbolSource | None = Field(default=None, exclude_if=lambda actions: actions is None)
    """Dividends and splits, for prices that are not adjusted for them."""
    rates: Source | None = None
    """The risk-free rate, in percent a year."""
    factors: Source | None = None
    """Kenneth French's daily factor files."""
    ticks: Annotated[tuple[TickSource, ...], BeforeValidator(listed)] = ()
    """Trades, quotes or bars for the intraday backtest, as one input or a list."""
    as_of: AwareDatetime | None = None
    """A time with its zone, after which no news, signal, price, tick or change of members is seen."""
    entry: Literal["close", "open"] = Field("close", exclude_if=lambda entry: entry == "close")
    """Whether positions are taken at the close or at the open, which moves the cut-off and the labels too."""
    ingest: Ingest = Ingest()
    """How much broken news is tolerated, and what becomes of files that are gone."""
    documents: Documents = Documents()
    """Which stories count for a company, and how they are gathered into documents."""
    text: Text = Text()
    """The steps that clean a text."""
    novelty: Novelty | None = None
    """Scores each story against its company's earlier ones; `true` takes the defaults."""
    annotator: Annotator | None = None
    """A Spark NLP preset or a saved Spark ML pipeline to run on the documents."""
    labels: Labels = Labels()
    """Which return a document is judged by."""
    split: Split = Split()
    """How time is cut into training, validation and test periods."""
    # Loading a study completes these entries, and adds the default model if there is none: see models/catalogue.py.
    models: Annotated[tuple[ModelSpec, ...], BeforeValidator(listed), Field(min_length=1)] = ()
    """The models to fit, by default `stack`; each fold trades the one that does best on validation data."""
    backtest: Backtest = Backtest()
    """The rule by which scores are traded, and its costs."""
    sweep: Sweep | None = None
    """Other rules to backtest, each of which counts as a trial."""
    intraday: Intraday | None = None
    """Trades each signal within its day, on the `ticks`; `true` takes the defaults."""
    shortcuts: Annotated[tuple[Shortcut, ...], BeforeValidator(listed)] = ()
    """Known flaws to commit on purpose, in order to reproduce published work."""
    seed: Annotated[int, Field(ge=0)] = 0
    """The seed of everything that is random."""
    store: Location | None = None
    """A folder in which studies share the stages that they have in common, and their count of trials."""
    spark: dict[str, str | bool] = {}
    """Spark options, with or without the prefix `spark.`."""

    @field_validator("models")
    @classmethod
    def _titles_differ(cls, models: tuple[ModelSpec, ...]) -> tuple[ModelSpec, ...]:
        if len({model.title for model in models}) < len(models):
            raise ValueError("two models have the same name; give each a different `label`")
        return models

    @model_validator(mode="before")
    @classmethod
    def _defaults_that_follow_other_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        documents = given.get("documents") or {}
        if given.get("intraday") is not None and isinstance(documents, dict):
            given = given | {"documents": {"unit": "first"} | documents}
        backtest = given.get("backtest") or {}
        if given.get("signals") and not given.get("news") and isinstance(backtest, dict):
            # A user's signals are traded as they are: not centred, and all of them unless a threshold is given.
            backtest = {"centre": False} | backtest
            if not (backtest.get("share") or backtest.get("min_confidence")):
                backtest["share"] = 1
            given = given | {"backtest": backtest}
        return given

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        if not self.news and not self.signals:
            raise ValueError("news: this key is required (or `signals`).")
        training_keys = {"novelty", "annotator", "models", "split"} & self.model_fields_set
        if not self.news and training_keys:
            raise ValueError(f"'{min(training_keys)}' has no meaning with `signals` alone, since nothing is trained")
        if self.intraday and not self.ticks:
            raise ValueError("intraday needs ticks or bars as `ticks`")
        if self.intraday and self.news and self.documents.unit != "first":
            raise ValueError(
                "intraday needs `documents.unit: first`: any other document holds what came after the order"
            )
        baseline = self.labels.baseline
        uses_factors = baseline in ("ff3", "ff5")
        if uses_factors and self.entry == "open":
            raise ValueError(f"labels.baseline: {baseline} runs from close to close, and `entry` is open")
        if uses_factors and not self.factors:
            raise ValueError(f"labels.baseline: {baseline} needs Ken French's daily file as `factors`")
        return self

    def cutoffs(self, sessions: "Sessions") -> "np.ndarray":
        """Return, for each session, the instant up to which news counts toward it."""
        return sessions.cutoffs(self.documents.cutoff_minutes, self.entry, "ignore_clock" in self.shortcuts)

    def horizon(self, of_signals: bool) -> int:
        """Return the sessions over which the verdict tests the score. Signals have no labels, so `hold` counts too."""
        return max(self.labels.horizon, self.backtest.hold) if of_signals else self.labels.horizon

    def cannot_score(self) -> str | None:
        """Say why this study cannot score each day's news, or return None if it can."""
        if self.annotator:
            return (
                "annotator: it needs Spark, which scoring does not start. Use `newsalpha run` and the "
                "predictions table."
            )
        for shortcut in self.shortcuts:
            if shortcut in ("ignore_clock", "last_version"):
                return f"shortcuts: {shortcut} needs news that has not come yet, so this study cannot score."
        return None

    def dump(self, keys: Sequence[str]) -> dict[str, Any]:
        """Return these keys' values as JSON values. Fingerprints and the folders of a store are digests of that.

        A dotted key is one key of a section. It shows only when it differs from its default.
        """
        whole, inner = _by_section(keys)
        changed = self.model_dump(mode="json", include=inner, exclude_defaults=True)
        return self.model_dump(mode="json", include=whole) | {key: part for key, part in changed.items() if part}

    def with_shortcuts_among(self, names: Sequence[str] | None) -> Self:
        """Leave out the shortcuts that do not concern a stage, so that they do not make it run again."""
        kept = tuple(name for name in self.shortcuts if names is None or name in names)
        return self.model_copy(update={"shortcuts": kept})

    def only(self, keys: Sequence[str]) -> "Settings":
        """Return a copy that refuses every other key, so that a stage cannot read what its fingerprint ignores."""
        whole, inner = _by_section(keys)
        values = {key: getattr(self, key) for key in whole}
        for section, names in inner.items():
            values[section] = SimpleNamespace(**{name: getattr(getattr(self, section), name) for name in names})
        return _DeclaredSettings.model_construct(set(values), **values)

    def paths(self, keys: Sequence[str]) -> Iterator[str]:
        """Yield every input that these keys name."""
        for key in keys:
            yield from _paths_in(attrgetter(key)(self))


_KEYS = frozenset(Settings.model_fields)


class UndeclaredSetting(LookupError):
    """A stage read a key that it does not declare. It is no AttributeError, which `getattr` could swallow."""


class _DeclaredSettings(Settings):
    """The settings as one stage sees them. `model_fields_set` holds the keys that it declares."""

    model_config = ConfigDict(defer_build=True)  # never validated, so loading a study need not wait for its schema

    def __getattribute__(self, name: str) -> object:
        if name in _KEYS and name not in self.model_fields_set:
            raise UndeclaredSetting(f"the stage does not declare that it reads the setting '{name}'")
        return super().__getattribute__(name)

    def dump(self, keys: Sequence[str]) -> dict[str, Any]:
        for key in keys:
            getattr(self, key)  # pydantic's dump would go around the guard
        return super().dump(keys)


def _by_section(keys: Sequence[str]) -> tuple[set[str], dict[str, set[str]]]:
    """Separate the plain keys from the dotted ones, and group those by their section."""
    whole = set()
    inner: dict[str, set[str]] = {}
    for key in keys:
        section, _, name = key.partition(".")
        if name:
            inner.setdefault(section, set()).add(name)
        else:
            whole.add(key)
    return whole, inner


def _paths_in(value: object) -> Iterator[str]:
    if isinstance(value, Source):
        yield value.path
    if isinstance(value, ModelSpec):
        yield from value.files()
    if isinstance(value, Annotator):
        yield from filter(None, (value.pipeline, value.lemmatizer))
    if isinstance(value, Section):
        for _, inner in value:
            yield from _paths_in(inner)
    if isinstance(value, tuple):
        for inner in value:
            yield from _paths_in(inner)
