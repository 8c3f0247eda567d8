"""The keys that say how scores are traded."""

import math
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from newsalpha.settings.inputs import Source
from newsalpha.settings.types import Amount, Section, Share, listed

MAX_SWEEP = 100_000
# These keys of `backtest` describe the market and the fund, and are no choice of how to trade.
COST_KEYS = ("cost_bps", "borrow_bps", "hedge_cost_bps", "costs", "per_dollar", "capital", "impact", "borrow")
_DEFAULT_SHARE = 0.3
_DEFAULT_PARTICIPATION = 0.1

Value = TypeVar("Value")


def _without_repeats(values: tuple[Value, ...]) -> tuple[Value, ...]:
    return tuple(dict.fromkeys(values))


Side = Literal["long_short", "long"]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Quantity = Annotated[float, Field(gt=0, le=1e18)]
SecondsOfADay = Annotated[float, Field(ge=0, le=86_400)]
# One value, or a list of them.
Several = Annotated[tuple[Value, ...], BeforeValidator(listed), AfterValidator(_without_repeats)]


class Backtest(Section):
    """The rule by which scores are traded, and its costs. It has either a `share` or a `min_confidence`."""

    share: Share | None = None
    """A signal is a score among this strongest share by size, with the threshold fixed on validation data."""
    min_confidence: Share | None = None
    """In place of `share`, the probability that a score's own direction must reach."""
    centre: bool = True
    """Whether a score's size is measured from its centre, and not from zero."""
    max_positions: Count = 20
    """The number of slots, which longs and shorts share."""
    hold: Count = 1
    """The most sessions that a signal lasts."""
    side: Side = "long_short"
    """Whether to sell short, or only to buy."""
    cost_bps: Amount = 5
    """The least that a trade costs, in basis points of its amount, and all that it costs where `costs` is flat."""
    borrow_bps: Amount = 30
    """The yearly fee on shorts in basis points, where `borrow` names none."""
    delay: Annotated[int, Field(ge=0, le=1260)] = 0
    """The sessions between a signal and its entry."""
    weights: Literal["equal", "confidence", "value"] = "equal"
    """Whether positions are equal, or in proportion to the signal's strength or to the company's market value."""
    fully_invested: bool = False
    """Whether the positions share all capital, however few they are."""
    neutral: Literal["dollar", "sector"] | None = None
    """Cuts the larger side to the size of the smaller, in the whole book or in each sector."""
    hedge: bool = False
    """Whether to hold the index against the portfolio's beta."""
    hedge_cost_bps: Amount = 1
    """What trading the hedge costs, in basis points of the amount."""
    min_price: Amount = 0.0
    """The least last price, as it was traded, of a stock that may be bought or sold short."""
    min_traded_value: Amount = 0.0
    """The least median of price times volume in the 20 sessions before."""
    quantiles: Annotated[int, Field(ge=2, le=20)] = 5
    """The number of quantile portfolios."""
    # These stay out of a dump at their defaults, so that a rule keeps its key in the ledger of trials.
    costs: Literal["by_stock", "flat"] = Field(default="by_stock", exclude_if=lambda costs: costs == "by_stock")
    """Whether a trade pays half of the stock's estimated spread where volume is known, or only `cost_bps`."""
    per_dollar: Quantity | None = Field(default=None, exclude_if=lambda rate: rate is None)
    """Roughly what a US dollar costs in the unit of the prices, if that is not the exchange's usual one."""
    capital: Quantity | None = Field(default=None, exclude_if=lambda capital: capital is None)
    """The portfolio's size in the unit of the prices, with which trades have impact and a cap."""
    impact: Amount = Field(default=1.0, exclude_if=lambda impact: impact == 1)
    """The days of volatility by which trading one day's volume moves the price."""
    max_participation: Share = Field(
        default=_DEFAULT_PARTICIPATION, exclude_if=lambda share: share == _DEFAULT_PARTICIPATION
    )
    """The largest share of a stock's daily traded value that is traded in a session."""
    rebalance: Share | Literal["auto"] = Field(default=1.0, exclude_if=lambda rate: rate == 1)
    """The share of the way to its target that a position moves in a session, or `auto` to choose on validation data."""
    borrow: Source | None = Field(default=None, exclude_if=lambda source: source is None)
    """A dated file of each stock's fee for borrowing, and of whether it can be borrowed."""

    @property
    def trades_gradually(self) -> bool:
        """Whether a position may differ from its target, and so depends on what was held before."""
        return bool(self.capital or self.borrow or self.rebalance != 1)

    @property
    def is_by_confidence(self) -> bool:
        """Whether a signal is a score of `min_confidence`, and not one among the strongest `share`."""
        return self.min_confidence is not None

    @classmethod
    def expand(cls, given: Any) -> Any:
        if isinstance(given, dict) and "entry" in given:
            raise ValueError("`entry` is a key of the whole study, since it moves the documents and labels too")
        return super().expand(given)

    @model_validator(mode="before")
    @classmethod
    def _one_rule_for_signals(cls, given: Any) -> Any:
        given = cls.expand(given)
        if not isinstance(given, dict):
            return given
        has_share = given.get("share") is not None
        has_confidence = given.get("min_confidence") is not None
        if has_share and has_confidence:
            raise ValueError("give share or min_confidence, not both")
        if not has_share and not has_confidence:
            return {**given, "share": _DEFAULT_SHARE}
        return given

    @model_validator(mode="after")
    def _neutral_has_both_sides(self) -> Self:
        if self.neutral and self.side == "long":
            raise ValueError("a `neutral` book needs shorts, and `side` is long")
        return self


class Sweep(Section):
    """The values to backtest in every combination. A key without any keeps its value under `backtest`."""

    share: Several[Share] = ()
    """The values of `backtest.share` to try."""
    min_confidence: Several[Share] = ()
    """The values of `backtest.min_confidence` to try, beside those of `share`."""
    max_positions: Several[Count] = ()
    """The numbers of slots to try."""
    hold: Several[Count] = ()
    """The holding periods to try, in sessions."""
    side: Several[Side] = ()
    """The sides to try."""
    cost_bps: Several[Amount] = ()
    """The least costs of a trade to try, in basis points."""

    @model_validator(mode="after")
    def _is_not_endless(self) -> Self:
        thresholds = self.share + self.min_confidence
        axes = (thresholds, self.max_positions, self.hold, self.side, self.cost_bps)
        size = math.prod(max(len(values), 1) for values in axes)
        if size > MAX_SWEEP:
            raise ValueError(f"{size:,} settings are more than a sweep's limit of {MAX_SWEEP:,}")
        return self


class Intraday(Section):
    """How each signal is traded within its day, on ticks or bars."""

    delays: Annotated[Several[SecondsOfADay], Field(min_length=1)] = (0.1, 1.0, 5.0, 10.0, 60.0)
    """The seconds from the news to the order, each of which is backtested."""
    hold_minutes: Annotated[float, Field(gt=0, le=1440)] = 60
    """The minutes of trading hours from the order to the exit, which is at the close at the latest."""
    symbols: dict[str, str] = {}
    """What to trade for a company, where the ticks have another symbol for it."""
    hedge: str | None = None
    """The symbol in the ticks that stands for the market."""
    hedge_ratio: float | None = None
    """How much of the hedge is held against each trade, which is by default the stock's beta."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {} if given is True else given

    @model_validator(mode="after")
    def _ratio_has_a_hedge(self) -> Self:
        if self.hedge_ratio is not None and not self.hedge:
            raise ValueError("hedge_ratio needs the symbol to hedge with, as `hedge`")
        return self
