"""Real files of CRSP and Datastream, against what pandas reads in them."""

import numpy as np
import pandas as pd
import pytest

from newsalpha import Study
from newsalpha.tools.setup.init import write_study
from tests.helpers import DATA, needs_data, put
from tests.inputs.market.helpers import load

pytestmark = needs_data
CRSP = DATA / "vendor-samples/crsp"
DATASTREAM = DATA / "vendor-samples/datastream"


def prices_of(market, table="prices"):
    frame = market.tables[table].to_pandas(date_as_object=False)
    return frame.set_index([name for name in ("company", "session") if name in frame])


@pytest.mark.parametrize(("name", "title"), [("barbon_CRSP.csv", "RET"), ("hafner_CRSP.csv", "RETX")])
def test_crsps_closes_give_back_its_returns(tmp_path, name, title):
    market = load(tmp_path, companies=str(CRSP / name), prices=str(CRSP / name))
    raw = pd.read_csv(CRSP / name, dtype={"PERMNO": str, "date": str})
    raw = raw.assign(date=pd.to_datetime(raw.date)).set_index(["PERMNO", "date"]).sort_index()
    found = prices_of(market)
    assert found.index.tolist() == raw.index.tolist()
    np.testing.assert_allclose(found.traded_close, raw.PRC.abs())
    returns = found.close.groupby("company").pct_change().dropna()
    np.testing.assert_allclose(returns, raw[title][returns.index].astype(float), atol=1e-9)
    assert market.facts.dividends.prices is (title == "RET")


def test_the_index_beside_crsps_stocks(tmp_path):
    market = load(tmp_path, companies=f"{CRSP}/*", prices=f"{CRSP}/*", index=str(CRSP / "barbon_CRSP.csv"))
    expected = pd.read_csv(CRSP / "barbon_CRSP.csv").groupby("date").sprtrn.first()
    np.testing.assert_allclose(prices_of(market, "index").close.pct_change()[1:], expected[1:], atol=1e-12)
    assert market.facts.companies == 14


def thai(folder, name):
    path = str(DATASTREAM / name)
    return load(folder, exchange="XBKK", companies=path, prices=path)


def series(rows, first_row):
    return rows.iloc[first_row:].set_index(0).rename(index=pd.Timestamp).apply(pd.to_numeric, errors="coerce")


@pytest.mark.parametrize("name", ["SET100_DataHc.xlsm", "sheet_BIGC.csv"])
def test_datastreams_sheet_for_each_stock(tmp_path, name):
    path = DATASTREAM / name
    if path.suffix == ".csv":
        sheets = [pd.read_csv(path, header=None, dtype=str)]
    else:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            sheets = [pd.read_excel(book, sheet, header=None) for sheet in ("BIGC", "GLOW", "JMART")]
    market = thai(tmp_path, name)
    assert (market.facts.companies, market.facts.dividends.prices) == (1 if len(sheets) == 1 else 12, True)
    for rows in sheets:
        expected = series(rows, 8).set_axis(rows.iloc[4, 1:], axis="columns")
        found = prices_of(market).loc[str(rows.iloc[7, 1])]
        traded = expected.index[expected.VO > 0]
        assert len(traded.difference(found.index)) <= 0.01 * len(traded)  # the calendar has a few more holidays
        assert found.index.max() <= traded.max()
        expected = expected.loc[found.index]
        np.testing.assert_allclose(found.close, expected.RI)
        np.testing.assert_allclose(found.traded_close, expected.P)
        np.testing.assert_allclose(found.volume, expected.VO * 1000)
        values = prices_of(market, "market_values").loc[str(rows.iloc[7, 1])]
        np.testing.assert_allclose(values.market_value, expected.MV * 1e6)


def test_datastreams_sheet_for_each_datatype(tmp_path):
    market = thai(tmp_path, "SET100_2014-2019.xlsm")
    found = prices_of(market)
    sheets = pd.read_excel(DATASTREAM / "SET100_2014-2019.xlsm", ["Meta", "P", "VO"], header=None, engine="openpyxl")
    # The list that was requested is in the order of the columns.
    codes = sheets["Meta"].iloc[2:102, 0].astype(str).tolist()
    for name, column, unit in (("P", "close", 1), ("VO", "volume", 1000)):
        expected = series(sheets[name], 4).set_axis(codes, axis="columns").unstack()
        np.testing.assert_allclose(found[column], expected[found.index] * unit)
    assert len(found) >= 0.99 * (expected > 0).sum()
    assert (market.facts.companies, market.facts.dividends.prices) == (98, False)
    assert "ADVANC" in market.tables["companies"]["symbol"].to_pylist()


def test_datastreams_names_under_stray_cells(tmp_path):
    rows = pd.read_csv(DATASTREAM / "sheet_P.csv", header=None, dtype=str)
    expected = series(rows, 4).set_axis(rows.iloc[3, 1:], axis="columns").drop(columns="#ERROR").unstack()
    found = prices_of(thai(tmp_path, "sheet_P.csv"))
    np.testing.assert_allclose(found.close, expected[found.index])
    assert len(found) > 0.9 * expected.count()


@pytest.mark.parametrize(("folder", "exchange", "companies"), [(CRSP, "XNYS", 14), (DATASTREAM, "XBKK", 108)])
def test_init_makes_a_study_of_a_vendors_folder(tmp_path, folder, exchange, companies):
    put(tmp_path / "news.csv", "time,symbol,headline\n2015-03-12T03:00Z,MSFT,Microsoft wins order\n")
    if folder == DATASTREAM:  # which has no index
        put(tmp_path / "index.csv", "date,close\n2015-03-11,1500\n2015-03-12,1510\n")
    written = write_study([tmp_path, folder], study=None, exchange=None, timezone=None)
    assert written.to_do == []
    study = Study.load(written.path).run("market")
    assert (study.settings.exchange, study.table("prices").company.nunique()) == (exchange, companies)
