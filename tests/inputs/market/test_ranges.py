import pytest

from tests.inputs.market.helpers import column, load

HEADER = "date,symbol,open,high,low,close"


def ranges(folder, text, **settings):
    market = load(folder, {"prices.csv": text}, **settings)
    return list(zip(column(market, "high").values(), column(market, "low").values(), strict=True))


def tidy(*rows, more=""):
    return HEADER + more + "".join(f"\n2019-03-{11 + day},ACME,{row}" for day, row in enumerate(rows))


@pytest.mark.parametrize(
    "text",
    [
        tidy("10,12,9,11", "11,14,10,12"),
        tidy("20,24,18,22,11", "22,28,20,24,12", more=",Adj Close"),
        "Price,Close,High,Low\nTicker,ACME,ACME,ACME\nDate,,,\n2019-03-11,11,12,9\n2019-03-12,12,14,10\n",
        "Code,900001(P),900001(PH),900001(PL)\n2019-03-11,11,12,9\n2019-03-12,12,14,10\n",
        # A split of two for one on the second day.
        "PERMNO,date,TICKER,PRC,RET,ASKHI,BIDLO\n1,20190311,ACME,11,0,12,9\n1,20190312,ACME,6,0.0909090909,7,5\n",
        tidy("10,12,9,11,1", "5.5,7,5,6,2", more=",split"),
    ],
    ids=["tidy", "adjusted", "yfinance", "Datastream", "CRSP", "declared split"],
)
def test_highs_and_lows_are_on_the_scale_of_the_close(tmp_path, text):
    assert ranges(tmp_path, text) == [pytest.approx((12, 9)), pytest.approx((14, 10))]


@pytest.mark.parametrize(
    "row", ["10,10.5,9,11", "10,12,10.5,11", "10,9,12,11", "10,12,0,11", "10,1200,9,11", "10,,9,11", "10,12,9,1100"]
)
def test_an_impossible_range_is_null(tmp_path, row):
    assert ranges(tmp_path, tidy("10,12,9,11", row)) == [(12, 9), (None, None)]


def test_a_change_of_unit_scales_the_range(tmp_path):
    found = ranges(tmp_path, tidy("2,2,2,2", "200,210,190,200", "200,230,190,220"))
    assert found[-1] == pytest.approx((2.3, 1.9))


def test_a_close_at_the_high_and_an_open_at_the_low_stay_so_through_a_dividend(tmp_path):
    market = load(tmp_path, {"prices.csv": tidy("10,12,9,11,0", "10.1,10.7,10.1,10.7,0.37", more=",dividend")})
    last = market.tables["prices"].to_pylist()[-1]
    assert last["close"] == pytest.approx(11.07)
    assert (last["high"], last["low"]) == (last["close"], last["open"])


def test_a_guessed_column_without_numbers_is_passed_over(tmp_path):
    assert ranges(tmp_path, tidy("10,yes,no,11")) == [(None, None)]
