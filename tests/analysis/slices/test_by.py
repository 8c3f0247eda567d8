"""`by` and `decay` on a synthetic market of signals, against pandas, SciPy and alphalens."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from typer.testing import CliRunner

from newsalpha import InputError
from newsalpha.cli import app
from tests.helpers import new_york, small_study, study_file

STOCKS, DAYS, FIRST = 30, 330, 40
GROWS_ON = 200  # the day on which the smallest company becomes the largest
HOSTILE = "=cmd|<b>x"


class Market:
    """Signals predict the next session's return only on the wire `fast`, where they also move the day's own price."""

    def __init__(self):
        rng = np.random.default_rng(0)
        self.days = pd.DatetimeIndex(new_york().days[new_york().days >= np.datetime64("2018-06-01")][:DAYS])
        self.symbols = np.array([f"S{number:02}" for number in range(STOCKS)])
        day, stock = np.nonzero(rng.random((DAYS - FIRST - 1, STOCKS)) < 0.5)
        day += FIRST
        count = len(day)
        wire = rng.choice(["fast", "slow", HOSTILE], count)
        is_early = rng.random(count) < 0.5
        score = rng.normal(size=count)
        self.signals = pd.DataFrame(
            {
                "time": self.days[day] + pd.to_timedelta(np.where(is_early, 7, 12), "h"),
                "symbol": self.symbols[stock],
                "score": score,
                "Wire": wire,
                "urgency": rng.choice([1, 3, 10], count),
                "relevance": (rng.random(count) + (day > 200)).round(3),
            }
        )
        returns = rng.normal(0, 0.02, (DAYS, STOCKS))
        returns[day + 1, stock] += 0.008 * score * (wire == "fast")
        self.closes = 50 * np.cumprod(1 + returns, axis=0)
        self.opens = self.closes / (1 + returns / 2)
        self.index = 100 * np.cumprod(1 + rng.normal(0, 0.005, DAYS))
        self.excess = pd.DataFrame(self.closes).pct_change().sub(pd.Series(self.index).pct_change(), axis=0).to_numpy()
        self.rows = self.signals.assign(day=day, stock=stock, early=is_early, later=self.excess[day + 1, stock])

    def study(self, folder):
        sizes = np.tile(np.arange(100.0, 100 + STOCKS), (DAYS, 1)) * 1e9
        sizes[GROWS_ON:, 0] = 140e9
        prices = {
            "date": self.days.repeat(STOCKS),
            "symbol": np.tile(self.symbols, DAYS),
            "open": self.opens.ravel(),
            "close": self.closes.ravel(),
            "volume": (sizes[:, ::-1] / self.closes / 100).round().ravel(),
            "market_value": sizes.ravel(),
        }
        companies = {"symbol": self.symbols, "name": self.symbols, "sector": np.tile(["oil", "gas", None], 10)}
        frames = {
            "prices": prices,
            "companies": companies,
            "index": {"date": self.days, "close": self.index},
            "signals": self.signals,
        }
        files = {f"{name}.csv": pd.DataFrame(columns).to_csv(index=False) for name, columns in frames.items()}
        return small_study(folder, files, news=None, signals={"path": "signals.csv", "timezone": "America/New_York"})


@pytest.fixture(scope="module")
def market():
    return Market()


@pytest.fixture(scope="module")
def study(market, tmp_path_factory):
    return market.study(tmp_path_factory.mktemp("slices")).run()


def sides(scores):
    ranks = (scores.rank() - 0.5) / len(scores)
    return (ranks >= 0.8 - 1e-9).astype(int) - (ranks <= 0.2 + 1e-9)


def test_the_planted_signal_is_found_on_its_wire_alone(study):
    wires = study.by("wire")
    assert (wires.index.name, wires.attrs["level"]) == ("wire", pytest.approx(1 - 0.05 / 3))
    assert list(wires.index[wires.ic_low * wires.ic_high > 0]) == ["fast"]
    assert list(wires.index[wires.spread_low * wires.spread_high > 0]) == ["fast"]


@pytest.mark.parametrize(
    ("name", "group_of"),
    [
        ("year", lambda rows: rows.time.dt.year),
        ("overnight", lambda rows: rows.early.map({True: "overnight", False: "trading hours"})),
        ("sector", lambda rows: (rows.stock % 3).map({0: "oil", 1: "gas", 2: "(unknown)"})),
        ("urgency", lambda rows: rows.urgency),
        ("company", lambda rows: rows.symbol),
    ],
)
def test_each_groups_figures_are_those_of_scipy_and_pandas(study, market, name, group_of):
    found = study.by(name)
    assert found.documents.sum() == len(market.rows)
    for group, rows in market.rows.groupby(group_of(market.rows)):
        means = rows.later.groupby(sides(rows.score)).mean()
        expected = len(rows), rows.day.nunique(), spearmanr(rows.score, rows.later)[0], (means[1] - means[-1]) * 1e4
        assert tuple(found.loc[group, ["documents", "sessions", "ic", "spread_bps"]]) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore")
def test_the_ics_are_those_of_alphalens(study, market):
    performance = pytest.importorskip("alphalens.performance")
    rows = market.rows.rename(columns={"score": "factor", "later": "1D", "Wire": "group", "symbol": "asset"})
    found = study.by("wire")

    def by_alphalens(dates):
        factor = rows.assign(date=dates).set_index(["date", "asset"])[["factor", "1D", "group"]]
        return performance.mean_information_coefficient(factor, by_group=True)["1D"][found.index]

    np.testing.assert_allclose(found.daily_ic, by_alphalens(market.days[rows.day]))
    np.testing.assert_allclose(found.ic, by_alphalens(market.days[0]))  # all rows as one date


def test_a_slice_of_the_report_is_the_same_when_it_is_measured_anew(study):
    for name in ("year", "size", "sector"):
        stored, anew = study.by(name), study.by(name, bins=3)
        pd.testing.assert_frame_equal(stored, anew)
        assert stored.attrs == anew.attrs


def test_a_longer_horizon_takes_the_return_over_it(study, market):
    rows = market.rows[market.rows.day + 5 < DAYS]
    growth = market.closes[rows.day + 5, rows.stock] / market.closes[rows.day, rows.stock]
    later = growth - market.index[rows.day + 5] / market.index[rows.day]
    is_fast = (rows.Wire == "fast").to_numpy()
    found = study.by("wire", horizon=5).loc["fast"]
    assert (found.documents, found.ic) == pytest.approx(
        (is_fast.sum(), spearmanr(rows.score[is_fast], later[is_fast])[0])
    )


def test_size_and_liquidity_are_as_they_were_when_the_month_began(study, market):
    scored = study.table("scored")
    next_month = (market.days[GROWS_ON] + pd.offsets.MonthBegin()).date()
    grower = scored[scored.company == "S00"]
    assert set(grower["size"][grower.session < next_month]) == {0.5 / STOCKS}
    assert set(grower["size"][grower.session >= next_month]) == {1 - 0.5 / STOCKS}
    assert (grower.liquidity > 0.9).all()
    sizes = study.by("size")
    assert list(sizes.index) == ["small", "medium", "large"]
    assert sizes.documents["small"] == (scored["size"] < 1 / 3).sum()
    assert list(study.by("liquidity", bins=5).index) == [1, 2, 3, 4, 5]


def test_bands_of_a_column_of_numbers_know_only_earlier_months(study, market):
    rows = market.rows
    months = rows.time.dt.to_period("M")
    is_high = [
        (rows.relevance[months == month] > rows.relevance[months < month].quantile(2 / 3, "higher")).sum()
        for month in months.unique()[1:]
    ]
    found = study.by("relevance").documents
    assert found["(unknown)"] == (months == months.min()).sum()
    assert found["high"] == sum(is_high) > found["low"] * 1.5  # the values rise, which bands of all rows would hide
    assert study.by("relevance", bins=[1]).documents.to_dict() == {
        "under 1": (rows.relevance < 1).sum(),
        "1 and over": (rows.relevance >= 1).sum(),
    }


def test_the_cumulative_effect_is_that_of_a_slow_obvious_version(study, market):
    rows = market.rows.assign(side=sides(market.rows.score))

    def spread(day, from_open=False):
        known = rows[rows.day + day < DAYS]
        places = known.day + day, known.stock
        returns = market.excess[places]
        if from_open:
            first_day = np.where(known.early, 0, 1)
            returns = np.select(
                [day == first_day, day > first_day], [(market.closes / market.opens - 1)[places], returns]
            )
        means = pd.Series(returns, known.index).groupby(known.side).mean()
        return (means[1] - means[-1]) * 1e4

    found = study.decay()
    assert list(found.index) == list(range(-5, 61))
    np.testing.assert_allclose(found.cumulative_bps, np.cumsum([spread(day) for day in range(-5, 61)]))
    np.testing.assert_allclose(found.from_entry_bps.loc[1:], np.cumsum([spread(day) for day in range(1, 61)]))
    np.testing.assert_allclose(found.from_open_bps.loc[0:], np.cumsum([spread(day, True) for day in range(61)]))
    assert found.from_entry_bps.loc[:0].isna().all()
    assert found.from_entry_low[1] > 0


def test_an_unadjusted_split_is_in_no_spread(study, tmp_path):
    market = Market()
    best = market.rows.loc[market.rows.score.idxmax()]
    market.closes[best.day + 1 :, best.stock] /= 10
    market.opens[best.day + 1 :, best.stock] /= 10
    split = market.study(tmp_path).run("slices")
    # Left in, it would take 10 bps off the effect, and more off its year's spread.
    assert np.abs(split.decay().from_entry_bps[1] - study.decay().from_entry_bps[1]) < 2
    assert np.abs(split.by("year").spread_bps - study.by("year").spread_bps).max() < 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wires"], "no slice or column 'wires'. Did you mean 'Wire'"),
        (["novelty"], "needs the text of news"),
        (["topic"], "needs a column 'topic'"),
        (["wire", 3], "texts that are not numbers"),
        (["size", [2, 1]], "ascending"),
        (["size", "3"], "number of bands"),
        (["year", None, 0], "horizon: 0"),
    ],
)
def test_a_slice_that_cannot_be_made_says_why(study, arguments, message):
    with pytest.raises(InputError, match=message):
        study.by(*arguments)


def test_the_commands_and_the_report_show_the_same_figures(study):
    def printed(*arguments):
        result = CliRunner().invoke(app, [arguments[0], study_file(study), *arguments[1:]], catch_exceptions=False)
        return result.stdout

    wires = pd.read_csv(io.StringIO(printed("by", "wire", "--csv")), index_col="wire")
    assert list(wires.index) == [f"'{HOSTILE}", "fast", "slow"]
    np.testing.assert_allclose(wires, study.by("wire"))
    assert f"{study.by('relevance', [0.5, 1]).ic['0.5 to 1']:+.3f}" in printed("by", "relevance", "--bins", "0.5,1")
    assert f"{study.decay().from_open_bps[60]:+.1f}" in printed("decay")

    groups = pd.DataFrame(study.summary()["slices"]["groups"])
    assert list(groups["slice"].unique()) == ["year", "size", "liquidity", "sector", "hours"]
    np.testing.assert_allclose(groups.ic_low[groups["slice"] == "size"], study.by("size").ic_low)
    with open(study.report_path) as page:
        assert f"{study.by('size').ic['large']:.3f}" in page.read()


def test_a_models_slices_hold_the_reports_documents_and_its_ic(planted):
    evaluation = planted.summary()["evaluation"]
    whole = planted.by("liquidity", bins=1)
    assert whole.documents.tolist() == [evaluation["documents"]]
    assert whole.ic[1] == pytest.approx(evaluation["forward_ic"])
    assert planted.by("topic").documents["RES"] == planted.table("scored").topics.map(lambda own: "RES" in own).sum()


def test_what_a_study_lacks_has_a_stand_in_that_is_named(planted):
    by_size = planted.by("size")
    assert by_size.index.name == "liquidity"
    assert "no market values" in by_size.attrs["notes"][0]
    by_novelty = planted.by("novelty")
    assert by_novelty.documents.sum() == by_size.documents.sum()
    assert by_novelty.documents.idxmax() == "0.8 and over"
    assert "no key `novelty`" in by_novelty.attrs["notes"][0]
