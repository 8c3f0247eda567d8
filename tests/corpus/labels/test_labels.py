from datetime import datetime

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm

from newsalpha.corpus.labels.labelings import count_classes, describe_labelings
from newsalpha.corpus.labels.measures import Benchmarks, classify, label_documents
from newsalpha.inputs.market.panel import Panel, session_returns
from newsalpha.settings import Labels
from newsalpha.storage.schemas import padded
from newsalpha.storage.schemas.columns import CLASSES
from newsalpha.storage.sessions import Sessions

STOCKHOLM = Sessions.of_exchange("XSTO")
FIRST = int(STOCKHOLM.on_or_after(np.datetime64("2019-02-04")))  # a Monday
FACTORS = ("market_excess", "smb", "smb5", "hml", "rmw", "cma")


def series(**columns):
    frame = pd.DataFrame(columns, dtype=float).dropna()
    return pa.table({"number": FIRST + frame.index.to_numpy(), **{name: frame[name] for name in columns}})


def label(closes, index, place, known_at="2019-01-01T00:00Z", factors=None, **settings):
    """The label of one document, whose session is the one of closes[place]."""
    documents = pa.table(
        {
            "document_id": ["a"],
            "company": ["a"],
            "session": STOCKHOLM.days[[FIRST + place]],
            "known_at": [datetime.fromisoformat(known_at)],
        }
    )
    benchmarks = Benchmarks.of(
        STOCKHOLM, series(close=index), padded(series(**factors or {"risk_free": []}), "factors")
    )
    prices = series(close=closes)
    prices = Panel.of(prices.append_column("company", pa.repeat("a", len(prices))), "close")
    return next(iter(label_documents(documents, prices, benchmarks, Labels(**settings)).to_pylist()), None)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [(87.15, 86.10, -0.012048), (89.56, 87.91, -0.018423), (2040.00, 1846.67, -0.094770)],
)
def test_published_daily_returns(before, after, expected):
    assert session_returns(np.array([before, after]))[1] == pytest.approx(expected, abs=1e-6)
    assert label([before, before, after], [1, 1, 1], 1)["forward_return"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("stock", "index", "plain", "adjusted"),
    [
        ((36, 35.2), (317.00, 303.54), -0.022222, 0.020238),
        ((12.85, 14.70), (317.00, 303.54), 0.143969, 0.186429),
        ((10.70, 12.85), (319.84, 317.00), 0.200935, 0.209814),
        ((237.7, 237.1), (319.84, 317.00), -0.002524, 0.006355),
        ((331, 324), (319.84, 317.00), -0.021148, -0.012269),
    ],
)
def test_published_returns_around_the_event(stock, index, plain, adjusted):
    row = label(stock, index, 1, "2019-02-05T08:30+01:00", window="event", baseline="jensen")
    # With too little history, Jensen's alpha is the market-adjusted return.
    assert (row["value_plain"], row["value_market"], row["value"]) == pytest.approx(
        (plain, adjusted, adjusted), abs=1e-6
    )
    assert row["forward_return"] is None


@pytest.mark.parametrize(("clock", "value"), [("17:29:59", 0.1), ("17:30:00", 0.5)])
def test_a_close_at_the_very_instant_counts_as_before(clock, value):
    row = label([100, 110, 165, 132], [1] * 4, 2, f"2019-02-05T{clock}+01:00", window="event")
    assert (row["value"], row["forward_return"], row["label_end"]) == (
        pytest.approx(value),
        pytest.approx(-0.2),
        STOCKHOLM.days[FIRST + 3],
    )


@pytest.mark.parametrize(
    ("settings", "value", "end"),
    [
        ({}, 0.015, 2),
        ({"horizon": 2}, 0.02, 3),
        ({"window": "forward"}, 0.02, 2),
        ({"window": "forward", "horizon": 3}, 0.09, 4),
    ],
)
def test_windows_and_horizons(settings, value, end):
    row = label(np.cumprod([100, 1.01, 1.02, 1.03, 1.04]), [1] * 5, 1, **settings)
    assert (row["value"], row["forward_return"], row["label_end"]) == (
        pytest.approx(value),
        pytest.approx(0.02),
        STOCKHOLM.days[FIRST + end],
    )


@pytest.mark.parametrize(("threshold", "expected"), [(0.01, [0, 1, 1, 1, 2, -1]), (0, [0, 0, 0, 2, 2, -1])])
def test_the_threshold_itself_is_stable(threshold, expected):
    assert classify(np.array([-0.0101, 99 / 100 - 1, 0, 101 / 100 - 1, 0.0101, np.nan]), threshold).tolist() == expected


@pytest.mark.parametrize(
    ("closes", "index", "place"),
    [
        ([100, None, 104, 104], [1] * 4, 2),
        ([100, 104, None, 120], [1] * 4, 1),
        ([100, 104, 104], [1, 1, None, 1], 1),
        ([100, 104], [1] * 9, 1),
        ([100, 104, 105], [1] * 9, 6),
        ([None, None, 104, 105, 106], [1] * 9, 0),
        ([], [1] * 9, 1),
    ],
    ids=["halt before", "halt after", "no index", "last price", "long delisted", "not yet listed", "never priced"],
)
def test_a_missing_close_means_no_label(closes, index, place):
    assert label(closes, index, place) is None


def test_every_measure_agrees_with_statsmodels():
    rng, t = np.random.default_rng(0), 300
    factors = pd.DataFrame(rng.normal(0, 0.01, (302, 6)), columns=FACTORS).assign(risk_free=rng.uniform(0, 2e-4, 302))
    market = factors.market_excess + rng.normal(0, 0.002, 302)
    returns = factors[list(FACTORS)] @ [1.2, 0.5, 0.1, -0.3, 0.2, 0.1] + rng.normal(0.001, 0.01, 302)
    closes = np.cumprod(1 + returns).mask(returns.index == 280)
    returns, excess = closes.pct_change(), closes.pct_change() - factors.risk_free

    def residual(regressors, sessions):
        slopes = (
            sm.OLS(excess[t - sessions : t], sm.add_constant(regressors[t - sessions : t]), missing="drop")
            .fit()
            .params[1:]
        )
        return (excess - regressors @ slopes)[t:]

    expected = {
        "plain": returns[t:],
        "rolling_mean": returns[t:] - returns[t - 100 : t].mean(),
        "market": (returns - market)[t:],
        "jensen": residual((market - factors.risk_free).to_frame(), 60),
        "ff3": residual(factors[["market_excess", "smb", "hml"]], 250),
        "ff5": residual(factors[["market_excess", "smb5", "hml", "rmw", "cma"]], 250),
    }
    for measure, abnormal in expected.items():
        row = label(closes, np.cumprod(1 + market), t, factors=dict(factors), baseline=measure)
        assert (row["value"], row["forward_return"]) == pytest.approx((abnormal.mean(), abnormal[t + 1]), abs=1e-10)
        assert {name: row[f"value_{name}"] for name in expected} == pytest.approx(
            {k: v.mean() for k, v in expected.items()}, abs=1e-10
        )

    scaled = label(closes, np.cumprod(1 + market), t, scale="volatility", window="forward")
    assert scaled["value"] == pytest.approx(expected["market"][t + 1] / returns[t - 60 : t].std())


def test_shares_and_transitions_agree_with_pandas():
    values = pd.DataFrame(np.random.default_rng(0).normal(0, 0.02, (500, 2)), columns=["value_plain", "value_market"])
    table = padded(pa.Table.from_pandas(values), "labels")
    counted = [count_classes(batches, [0.005, 0.02]) for batches in ([table[:100], table[100:200]], [table[200:]])]
    described = msgspec.to_builtins(describe_labelings(counted))
    classes = values.apply(pd.cut, bins=[-1, -0.02, 0.02, 1], labels=CLASSES)
    assert described["transitions"][1] == {
        "from": "plain",
        "to": "market",
        "threshold": 0.02,
        "counts": pd.crosstab(classes.value_plain, classes.value_market).to_numpy().tolist(),
    }
    assert described["shares"][3] == {
        "measure": "market",
        "threshold": 0.02,
        "documents": 500,
        **classes.value_market.value_counts(normalize=True),
    }


def test_the_stage_agrees_with_pandas(planted):
    prices = planted.table("prices").pivot(index="session", columns="company", values="close")
    abnormal = prices.pct_change().sub(planted.table("index").set_index("session").close.pct_change(), axis=0)
    expected = pd.DataFrame(
        {"value": ((abnormal + abnormal.shift(-1)) / 2).stack(), "forward_return": abnormal.shift(-1).stack()}
    )
    expected = planted.table("documents", ["session", "company"]).join(expected, on=["session", "company"]).dropna()
    pd.testing.assert_frame_equal(
        planted.table("labels", list(expected.columns)), expected.reset_index(drop=True), atol=1e-12
    )
    assert len(planted.summary()["labelings"]["shares"]) == 4 * 9
