import numpy as np
import pandas as pd
import pytest

from newsalpha.labels.returns import classify, daily_labels, session_returns
from newsalpha.settings import Labels
from tests.helpers import day, new_york, sessions_between

DAYS = [day(session) for session in sessions_between("2019-01-02", "2019-12-31")]


def levels(spark, closes_by_company):
    rows = [
        (company, DAYS[number], number, float(close))
        for company, closes in closes_by_company.items()
        for number, close in enumerate(closes)
        if close is not None
    ]
    return spark.createDataFrame(rows, "company string, session date, number int, close double")


def label(spark, closes, index, number, **settings):
    documents = spark.createDataFrame(
        [(c, c, DAYS[number]) for c in closes], "document_id string, company string, session date"
    )
    labels = daily_labels(
        documents, levels(spark, closes), levels(spark, {"": index}).drop("company"), Labels(**settings)
    )
    return {row.company: row for row in labels.collect()}


def test_published_daily_returns(spark):
    pairs = {"a": (87.15, 86.10), "b": (89.56, 87.91), "c": (2040.00, 1846.67)}
    returns = {row.company: row["return"] for row in session_returns(levels(spark, pairs), ["company"]).collect()}
    assert returns == pytest.approx({"a": -0.012048, "b": -0.018423, "c": -0.094770}, abs=1e-6)


PUBLISHED = [
    ((317.00, 303.54), {"WISE.ST": (36, 35.2, -0.022222, 0.020238), "SSM.ST": (12.85, 14.70, 0.143969, 0.186429)}),
    (
        (319.84, 317.00),
        {
            "SSM.ST": (10.70, 12.85, 0.200935, 0.209814),
            "SKAb.ST": (237.7, 237.1, -0.002524, 0.006355),
            "ADDTb.ST": (331, 324, -0.021148, -0.012269),
        },
    ),
]


@pytest.mark.parametrize(("index", "stocks"), PUBLISHED)
@pytest.mark.parametrize(("baseline", "column"), [("none", 2), ("market", 3)])
def test_published_plain_and_market_adjusted_returns(spark, index, stocks, baseline, column):
    closes = {symbol: (row[0], row[0], row[1]) for symbol, row in stocks.items()}
    labels = label(spark, closes, (index[0], *index), 1, baseline=baseline)
    expected = {symbol: row[column] for symbol, row in stocks.items()}
    assert {symbol: row.forward_return for symbol, row in labels.items()} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [(0.01, ["down", "stable", "stable", "stable", "up", None]), (0, ["down", "down", "down", "up", "up", None])],
)
def test_the_threshold_itself_is_stable(spark, threshold, expected):
    values = spark.createDataFrame(
        [(v,) for v in (-0.0101, 99 / 100 - 1, 0.0, 101 / 100 - 1, 0.0101, None)], "value double"
    )
    assert [row[0] for row in values.select(classify(values.value, threshold)).collect()] == expected


def test_no_return_bridges_a_halt(spark):
    closes = {"whole": (100, 104, 104), "halted before": (100, None, 104, 104), "halted after": (100, 104, None, 120)}
    labels = label(spark, closes, (10, 10, 10, 10), 1)
    assert [(row.company, row.value, row.label, row.label_end) for row in labels.values()] == [
        ("whole", pytest.approx(0.02), "up", DAYS[2])
    ]


def test_the_rolling_mean_ends_before_the_news(spark):
    returns = np.array([0.0, *[0.05] * 10, *[0.001] * 100, 0.03, -0.01])
    [row] = label(spark, {"a": 100 * np.cumprod(1 + returns)}, [1], 111, baseline="rolling_mean").values()
    assert (row.value, row.forward_return) == pytest.approx((0.009, -0.011))


def test_the_stage_agrees_with_pandas(planted):
    prices = planted.table("prices").pivot(index="session", columns="company", values="close")
    abnormal = prices.pct_change().sub(planted.table("index").set_index("session").close.pct_change(), axis=0)
    assert len(new_york().days[(new_york().days >= prices.index[0]) & (new_york().days <= prices.index[-1])]) == len(
        prices
    )
    expected = pd.DataFrame(
        {"value": ((abnormal + abnormal.shift(-1)) / 2).stack(), "forward_return": abnormal.shift(-1).stack()}
    )
    expected = planted.table("documents", ["session", "company"]).join(expected, on=["session", "company"]).dropna()
    found = planted.table("labels", list(expected.columns))
    pd.testing.assert_frame_equal(found, expected.reset_index(drop=True), atol=1e-12)
