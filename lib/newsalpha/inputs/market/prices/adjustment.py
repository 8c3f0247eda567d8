"""Working dividends and splits into the prices, so that they grow as a holding does."""

import numpy as np
import pandas as pd

from newsalpha.errors import InputError
from newsalpha.inputs.market.prices.ranges import beside_close
from newsalpha.storage.sessions import Sessions

_IMPLAUSIBLE_RUN = 3  # sessions in a row with a dividend, which no company pays


def adjust(prices: pd.DataFrame, actions: pd.DataFrame, sessions: Sessions) -> tuple[pd.DataFrame, dict[str, int]]:
    """Return the adjusted prices, and a count of what became of each action.

    `prices` are sorted by `owner` and `number`, and say for each row whether it `is_adjusted` and `holds_dividends`.
    Each series keeps its first price, so no level knows a later action.
    """
    lacks_close = prices.close.isna()
    if lacks_close.all():
        return prices, {"outside_the_prices": len(actions)}
    if lacks_close.any():
        adjusted, counts = adjust(prices[~lacks_close], actions, sessions)
        return _with_lone_opens(adjusted, prices), counts

    events = _place_on_rows(prices, actions, sessions)
    rows = events.row.to_numpy()
    is_inside = events.is_inside.to_numpy()

    # Many vendors' closes are adjusted for splits already. Where they are not, the price jumps by the ratio.
    shows_split = _jumps_by_split(events, prices.close.to_numpy())
    applies_split = is_inside & shows_split & ~prices.is_adjusted.to_numpy()[rows]
    amounts = _dividends_on_scale_of_closes(events, is_split_in_closes=is_inside & ~shows_split)
    applies_dividend = is_inside & (amounts > 0) & ~prices.holds_dividends.to_numpy()[rows]

    dividends = events.assign(amount=amounts)[applies_dividend]
    _refuse_odd_dividends(dividends, prices)
    counts = {
        "less_liquid_class": len(actions) - len(events),
        "dividends_applied": int(applies_dividend.sum()),
        "splits_applied": int(applies_split.sum()),
        "in_the_prices_already": int((is_inside & ~applies_dividend & ~applies_split).sum()),
        "outside_the_prices": int((~is_inside).sum()),
    }
    adjusted = _compound(prices, dividends=dividends, splits=events[applies_split])
    return adjusted, counts


def declared_splits(prices: pd.DataFrame, actions: pd.DataFrame, sessions: Sessions) -> np.ndarray:
    """Keep a running sum of the splits' logarithms. Between two rows of a company, it grows by the splits there."""
    splits = actions[actions.split != 1].drop_duplicates(["owner", "number", "split"]).sort_values(["owner", "number"])
    sums = np.append(0, np.log(splits.split).cumsum())
    keys_per_owner = len(sessions) + 1  # an action may be dated after the calendar's end
    split_keys = splits.owner * keys_per_owner + splits.number
    return np.asarray(sums[np.searchsorted(split_keys, prices.owner * keys_per_owner + prices.number, "right")])


def later_splits(prices: pd.DataFrame, actions: pd.DataFrame, sessions: Sessions) -> pd.Series:
    """Find for each row the product of the later splits by which the vendor has divided even its plain close."""
    priced = prices[prices.close.notna()]
    ratios = np.ones(len(priced))
    if len(priced):
        events = _place_on_rows(priced, actions, sessions)
        hidden = events[events.is_inside & ~_jumps_by_split(events, _traded_closes(priced))]
        np.multiply.at(ratios, hidden.row.to_numpy() - 1, hidden.split.to_numpy())
    from_the_last = pd.Series(ratios, priced.index).reindex(prices.index, fill_value=1.0).iloc[::-1]
    return from_the_last.groupby(prices.owner).cumprod().iloc[::-1]


def as_traded(prices: pd.DataFrame, splits: pd.Series) -> pd.DataFrame:
    """Take each row's `later_splits` out of its `traded_close` and its volume. Their product stays as it is."""
    splits = splits.loc[prices.index]
    traded_closes = prices.traded_close.mask(splits != 1, _traded_closes(prices) * splits)
    return prices.assign(traded_close=traded_closes, volume=prices.volume / splits)


def _with_lone_opens(adjusted: pd.DataFrame, prices: pd.DataFrame) -> pd.DataFrame:
    """Put back the rows that have only an open, adjusted as the close before them is."""
    factors = (adjusted.close / prices.close).reindex(prices.index).groupby(prices.owner).ffill().fillna(1)
    opens = adjusted.open.reindex(prices.index).fillna(prices.open * factors)
    return prices.assign(**adjusted[["close", *beside_close(prices)]]).assign(open=opens)


def _place_on_rows(prices: pd.DataFrame, actions: pd.DataFrame, sessions: Sessions) -> pd.DataFrame:
    """Give each action the `row` of its company's first price from its day on. Leave out those of another class.

    An action `is_inside` the prices if its company has such a price, and one before it.
    """
    price_owners = prices.owner.to_numpy()
    price_numbers = prices.number.to_numpy()
    price_keys = price_owners * len(sessions) + price_numbers
    event_keys = actions.owner * len(sessions) + actions.number
    rows = np.minimum(np.searchsorted(price_keys, event_keys), len(prices) - 1)
    follows_a_price = (rows > 0) & (price_owners[rows - 1] == actions.owner)
    has_a_price = (price_owners[rows] == actions.owner) & (price_numbers[rows] >= actions.number)
    placed = actions.assign(row=rows, is_inside=follows_a_price & has_a_price)

    traded_listings = prices.listing.to_numpy()[rows]
    has_both_listings = (placed.listing >= 0) & (traded_listings >= 0)
    is_other_class = placed.is_inside & has_both_listings & (placed.listing != traded_listings)
    return placed[~is_other_class].sort_values(["owner", "number"], ignore_index=True)


def _jumps_by_split(events: pd.DataFrame, closes: np.ndarray) -> np.ndarray:
    """Tell for each event whether its close moved by nearer the split's ratio than not at all."""
    rows = events.row.to_numpy()
    jumps = np.log(closes[rows] / closes[rows - 1])
    jumps_without_split = jumps + np.log(events.split.to_numpy())
    return np.asarray(np.abs(jumps_without_split) < np.abs(jumps))


def _dividends_on_scale_of_closes(events: pd.DataFrame, is_split_in_closes: np.ndarray) -> np.ndarray:
    """Divide each declared dividend by the later splits by which the vendor has divided its close."""
    splits = events.split.where(is_split_in_closes, 1.0)
    splits_from_here_on = splits.iloc[::-1].groupby(events.owner).cumprod().iloc[::-1]
    later_splits = splits_from_here_on / splits
    return np.asarray(events.dividend / later_splits.where(events.is_declared, 1.0))


def _compound(prices: pd.DataFrame, dividends: pd.DataFrame, splits: pd.DataFrame) -> pd.DataFrame:
    """Multiply the prices by the shares that one first share has become, with each dividend reinvested at the close."""
    closes = prices.close.to_numpy()
    cash = np.bincount(dividends.row, weights=dividends.amount, minlength=len(prices))
    yields = cash / _traded_closes(prices)
    steps = 1 + yields
    np.multiply.at(steps, splits.row.to_numpy(), splits.split.to_numpy())
    shares = pd.Series(steps).groupby(prices.owner.to_numpy()).cumprod().to_numpy()
    # The dividend is added to the open itself, since the day's close is not known by then.
    others = {name: (prices[name] + yields * closes) * shares / (1 + yields) for name in beside_close(prices)}
    return prices.assign(close=closes * shares, **others)


def _traded_closes(prices: pd.DataFrame) -> np.ndarray:
    return prices.traded_close.fillna(prices.close).to_numpy()


def _refuse_odd_dividends(dividends: pd.DataFrame, prices: pd.DataFrame) -> None:
    last_closes = _traded_closes(prices)[dividends.row - 1]
    too_large = dividends[dividends.amount >= last_closes]
    if not too_large.empty:
        first = too_large.iloc[0]
        raise InputError(f"{first.place}: a dividend of {first.amount:g} is more than the share cost. Is it in cents?")

    ex_days = dividends.drop_duplicates("row")
    steps_in_run = _IMPLAUSIBLE_RUN - 1
    ends_of_runs = ex_days[ex_days.row.diff(steps_in_run) == steps_in_run]
    if not ends_of_runs.empty:
        first = ends_of_runs.iloc[0]
        raise InputError(
            f"{first.place}: {first.symbol} has a dividend on {_IMPLAUSIBLE_RUN} sessions in a row. "
            "A dividend belongs on its ex-date only. If this column holds something else, rename it."
        )
