import re
import shutil
from copy import deepcopy
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest
from msgspec import structs

from newsalpha import Study
from newsalpha.analysis.events.facts import Effect, Evidence
from newsalpha.analysis.events.survivors import judge_deaths
from newsalpha.analysis.report.interval import Interval
from newsalpha.analysis.report.page import sections
from newsalpha.analysis.report.page.render import render_report
from newsalpha.analysis.report.trading_outcome import TradingResult
from newsalpha.analysis.report.verdict import Case
from newsalpha.corpus.documents.facts import Retention
from tests.helpers import archive_text, item, sessions_between, signal_study, small_study, study_file


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [
            value for name, value in attributes if name in ("src", "href") and not value.startswith(("data:", "#"))
        ]

    def handle_data(self, data):
        self.text += "" if self.tags[-1:] in (["script"], ["style"]) else data


def test_the_page_opens_with_the_verdict_and_needs_no_network(planted):
    page = Page(Path(planted.report_path).read_text())
    places = [page.text.index(part) for part in (planted.summary()["verdict"]["headline"], "Sharpe", "ZeroR", "12,000")]
    assert (places, page.links) == (sorted(places), [])


@pytest.fixture
def summary(planted_summary):
    return deepcopy(planted_summary)


def test_users_text_stays_text(summary):
    markup = "</script><img src=x onerror=alert(1)>"
    summary.settings["name"] = markup
    summary.coverage.news.retention[markup] = Retention(tagged=1, kept=1)
    page = Page(render_report(structs.replace(summary, name=markup, notes=[markup], chosen_settings={"name": markup})))
    assert "img" not in page.tags
    assert page.text.count(markup) == 6


@pytest.mark.parametrize(
    ("trials", "words"), [(1, "1 model setting was tried"), (1200, "1,200 model settings were tried")]
)
def test_the_number_of_trials_has_its_singular(summary, trials, words):
    news = structs.replace(summary.news, trials=trials)
    assert words in Page(render_report(structs.replace(summary, news=news))).text


SECTION_FILE = """
from newsalpha.analysis.report.page.plots import Axis, bars, figure
from newsalpha.analysis.report.page.section import Section

SECTION = Section(
    title="Sides",
    position=25,
    is_in=lambda summary: summary.name != "without sides",
    figures=lambda summary: [("sides", figure("Long trades", [bars("", ["long"], [summary.backtest.performance.long_trades])], Axis("Side"), Axis("Trades")))],
    values=lambda summary: {"greeting": "<b>hello"},
)
"""
SECTION_TEMPLATE = """{% from "macros.html" import plot %}
<h2 id="{{ anchor }}">{{ greeting }} to {{ summary.backtest.performance.trades }} trades</h2>{{ plot("sides") }}
"""


def test_one_more_section_is_one_file_and_its_template(summary, tmp_path, monkeypatch):
    (tmp_path / "sides.py").write_text(SECTION_FILE)
    (tmp_path / "sides.html").write_text(SECTION_TEMPLATE)
    monkeypatch.setattr(sections, "__path__", [*sections.__path__, str(tmp_path)])
    html = render_report(summary)
    order = "prediction backtest costs luck sides slices duration profit events model words data settings".split()
    assert re.findall(r'<h2 id="(\w+)"', html) == re.findall(r'<a href="#(\w+)"', html) == order
    assert f"<b>hello to {summary.backtest.performance.trades} trades" in Page(html).text
    assert 'id="plot-sides"' in html
    assert '"sides":{"title":"Long trades"' in html

    without = render_report(structs.replace(summary, name="without sides"))
    assert "#sides" not in without
    assert "plot-sides" not in without


def test_without_trades_the_figures_are_null(planted, tmp_path):
    shutil.copytree(planted.out, tmp_path / "out")
    study = Study.load(study_file(planted), tmp_path / "out", {"backtest.min_confidence": 1}).run()
    backtest = study.summary()["backtest"]
    assert backtest["trades"] == 0
    assert {backtest[side][key] for side in ("gross", "net") for key in ("sharpe", "alpha_bps", "alpha_t")} == {None}
    assert "No trade was made" in Page(Path(study.report_path).read_text()).text


@pytest.mark.parametrize(
    ("finding", "interval", "deflated", "kind", "words"),
    [
        ("predicts", [0.1, 6], 0.99, "edge", "trading on it pays"),
        ("predicts", [0.1, 6], 0.94, "predicts_only", "could be luck"),
        ("predicts", [-0.1, 6], 0.99, "predicts_only", "cannot be told"),
        ("predicts", [-11, -2], 0.0, "predicts_only", "loses money"),
        ("nothing", [0.1, 6], 0.99, "no_evidence", "cannot be credited to the text"),
        ("too_short", [None, None], 0.99, "too_short", "a verdict needs 40"),
    ],
)
def test_an_edge_needs_a_prediction_a_net_alpha_and_the_test_of_luck(finding, interval, deflated, kind, words):
    effect = Effect(deviations=0.03, bps=5, t=3, t_needed=2.4, smallest_found=0.03)
    correlation = {"value": 0.03, "low": 0.01, "high": 0.05}
    evidence = Evidence(finding, 1, 900, 200, 40, correlation, effect, effect, "company", None, None)
    trading = TradingResult(
        trades=90,
        has_shorts=True,
        prices_hold_dividends=True,
        net_alpha_bps=3,
        net_alpha_interval=Interval(*interval),
        longs_alpha_interval=Interval(*interval),
        deflated_sharpe=deflated,
        trials=25,
    )
    case = Case(evidence, judge_deaths(5, 60, 180), trading, shortcuts=[], subject="text")
    verdict = case.verdict()
    assert (verdict.kind, verdict.edge) == (kind, kind == "edge")
    assert words in verdict.headline
    assert replace(case, shortcuts=["no_costs"]).verdict().text.startswith("With shortcuts (no_costs)")


def test_nothing_is_reported_from_one_busy_day(tmp_path):
    symbols, days = [f"S{number}" for number in range(8)], sessions_between("2019-01-02", "2019-04-30")
    files = {
        "companies.csv": "symbol,name\n" + "".join(f"{one},{one} Inc\n" for one in symbols),
        "prices.csv": "date,symbol,close\n"
        + "".join(f"{day},{one},{50 + n * k % 7}\n" for k, one in enumerate(symbols, 1) for n, day in enumerate(days)),
    }
    signals = [f"{days[3]} 10:00,{one},{k - 3.5}" for k, one in enumerate(symbols)] + [f"{days[70]} 10:00,S0,1"]
    summary = signal_study(tmp_path, signals, files).run().summary()
    backtest = summary["backtest"]
    assert (backtest["trades"], backtest["quantiles"], "quantile_spread" in backtest) == (9, [], False)
    assert (summary["evaluation"]["forward_ic"], backtest["net"]["alpha_interval_bps"]) == (None, [None, None])


def test_a_test_period_whose_prices_are_still_to_come(planted, tmp_path):
    """The only test documents are for the next session, which has neither a label nor a price."""
    shutil.copytree(planted.out, tmp_path / "out")
    settings = {"as_of": "2019-10-15T19:00:00Z", "split.test_from": "2019-10-15", "backtest.share": 1}
    summary = Study.load(study_file(planted), tmp_path / "out", settings).run().summary()
    assert (summary["verdict"]["kind"], summary["evaluation"]["accuracy"], summary["backtest"]["trades"]) == (
        "too_short",
        None,
        0,
    )
    assert summary["backtest"]["signals_without_price"] == summary["backtest"]["signals"] > 0


@pytest.mark.parametrize("words", ["", "wins"], ids=["no word", "one word"])
def test_a_corpus_with_next_to_no_words_gets_a_report(tmp_path, words):
    items = [item(f"{day}T15:00", f"Acme {words}") for day in sessions_between("2019-01-03", "2019-04-25")]
    study = small_study(tmp_path, {"archive/1.gz": archive_text(items)}, split={"test_from": "2019-04-01"}).run()
    assert [row["term"] for row in study.summary()["words"]["up"]] == words.split()
    assert study.run(until="describe").summary()["corpus"]["length"]["longest"] == len(words.split())


def test_signals_that_are_all_zero_get_a_report(tmp_path):
    study = signal_study(
        tmp_path, [f"{day} 10:00,ACME.O,0" for day in sessions_between("2019-01-03", "2019-04-25")]
    ).run()
    assert (study.summary()["backtest"]["trades"], study.summary()["evaluation"]["forward_ic"]) == (0, None)
