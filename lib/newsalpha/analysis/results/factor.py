"""A study's scores and prices, in the shapes that alphalens takes."""

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.engine.runner import Runner
from newsalpha.inputs.market.entry import entry_prices
from newsalpha.trading.backtest.scores import days_of, read_scores


def factor_and_prices(study: Runner) -> tuple[pd.Series, pd.DataFrame]:
    """Return the test period's scores by date and asset, and the prices at which each could first be traded."""
    study.require_current("predictions" if study.has("predictions") else "signals")
    scores = read_scores(study).rows
    days = days_of(scores)
    index = pd.MultiIndex.from_arrays([_timestamps(days), scores.company], names=["date", "asset"])
    factor = pd.Series(scores.score.to_numpy(), index=index, name="factor").sort_index()

    sessions = study.sessions()
    panel = entry_prices(study, study.settings.entry)
    assets = sorted(scores.company.unique())
    owners = panel.owners(pa.array(assets, pa.string()))
    numbers = np.arange(sessions.number_of(days).min(), panel.lasts[owners].max() + 1)
    values = panel.at(owners[np.newaxis, :], numbers[:, np.newaxis])
    dates = _timestamps(sessions.days[numbers]).rename("date")
    return factor, pd.DataFrame(values, index=dates, columns=pd.Index(assets, name="asset"), copy=False)


def _timestamps(days: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(days.astype("datetime64[ns]"))
