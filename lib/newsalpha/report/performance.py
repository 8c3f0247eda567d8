"""What the portfolio earned."""

from typing import Any

import numpy as np
import pandas as pd

from newsalpha.report.intervals import finite, mean_estimate

SESSIONS_A_YEAR = 252
START_CAPITAL = 100_000
_FIGURES = ("total_return", "annual_return", "volatility", "sharpe", "max_drawdown", "alpha_bps", "alpha_t")


def benchmark(returns: pd.DataFrame) -> pd.Series:
    """What the portfolio's exposure to the market would have earned by itself."""
    return returns.risk_free + returns.beta * (returns.market - returns.risk_free)


def _figures(earned: pd.Series, returns: pd.DataFrame, seed: int) -> dict[str, Any]:
    excess, alpha = earned - returns.risk_free, (earned - benchmark(returns)) * 1e4
    equity = (1 + earned).clip(lower=0).cumprod()
    interval = mean_estimate(returns.session.to_numpy(), alpha.to_numpy(), seed)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = (
            equity.iloc[-1] - 1,
            equity.iloc[-1] ** (SESSIONS_A_YEAR / len(earned)) - 1,
            earned.std() * np.sqrt(SESSIONS_A_YEAR),
            np.divide(excess.mean(), excess.std()) * np.sqrt(SESSIONS_A_YEAR),
            (equity / equity.cummax().clip(lower=1)).min() - 1,
            alpha.mean(),
            np.divide(alpha.mean(), alpha.sem()),
        )
    return dict(zip(_FIGURES, map(finite, values), strict=True)) | {
        "alpha_interval_bps": [interval["low"], interval["high"]]
    }


def performance(returns: pd.DataFrame, trades: pd.DataFrame, seed: int) -> dict[str, Any]:
    figures: dict[str, Any] = {
        "trades": len(trades),
        "long_trades": int((trades.side == "long").sum()),
        "closed_without_price": int((trades.exit == "no_price").sum()),
        "sessions": len(returns),
    }
    if trades.empty:
        nothing = dict.fromkeys(_FIGURES) | {"alpha_interval_bps": [None, None]}
        return figures | {"gross": nothing, "net": nothing}
    gross = _figures(returns.gross, returns, seed)
    curves = {"gross": returns.gross, "net": returns.net, "benchmark": benchmark(returns), "index": returns.market}
    return figures | {
        "from": str(returns.session.iloc[0])[:10],
        "to": str(returns.session.iloc[-1])[:10],
        "gross": gross,
        "net": _figures(returns.net, returns, seed),
        "index": {key: value for key, value in _figures(returns.market, returns, seed).items() if "alpha" not in key},
        "beta": returns.beta.mean(),
        "turnover": returns.traded.mean() / 2,
        "mean_positions": returns.positions.mean(),
        "break_even_bps": (gross["alpha_bps"] - returns.borrow_cost.mean() * 1e4) / returns.traded.mean(),
        "equity": {
            "session": [str(day)[:10] for day in returns.session],
            **{
                name: (START_CAPITAL * (1 + curve).clip(lower=0).cumprod()).round(2).tolist()
                for name, curve in curves.items()
            },
        },
    }
