"""Which predictions are strong enough to trade."""

import numpy as np
import pandas as pd

from newsalpha.settings import Backtest


def to_signals(predictions: pd.DataFrame, settings: Backtest) -> pd.DataFrame:
    """The test rows that pass the bar, as `session`, `company` and a signed `strength`."""
    # Several stories of one company in a session are one signal.
    keys = ["fold", "part", "session", "company"]
    predictions = predictions.groupby(keys, as_index=False, sort=False)[["score", "p_up", "p_down"]].mean()
    if settings.min_confidence is not None:
        strength = np.sign(predictions.score) * np.maximum(predictions.p_up, predictions.p_down)
        bar = pd.Series(settings.min_confidence, predictions.index)
    else:
        strength = predictions.score
        # Fixed on each fold's validation rows: the test block's own quantile would be a look ahead.
        validation = predictions[predictions.part == "validation"]
        bars = validation.score.abs().groupby(validation.fold).quantile(1 - (settings.share or 1))
        bar = predictions.fold.map(bars * (settings.share != 1))
    is_signal = (predictions.part == "test") & (strength.abs() >= bar) & (strength != 0)
    if settings.side == "long":  # bad news still ends a long position
        strength = strength.clip(lower=0)
    return predictions.assign(strength=strength).loc[is_signal, ["session", "company", "strength"]]
