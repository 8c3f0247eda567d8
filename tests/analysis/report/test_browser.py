"""The pages in Chromium."""

import gzip
import re
from itertools import product

import numpy as np
import pypdfium2
import pytest
from msgspec import structs

from newsalpha import Study, compare
from newsalpha.analysis.report.page.render import render_report
from tests.analysis.report.conftest import ALL_ARE_DRAWN
from tests.analysis.report.other_pages import audit_page, monitor_page
from tests.helpers import inputs_copy, put, sessions_between, signal_study

MARKUP = "<img src=x onerror=alert(1)></script><a href='https://example.invalid'>link</a>"
RAW = re.compile(r"[a-z]+_[a-z]+|\bC\d{4}\b|trace \d|\d\.\d{5}|%\{|undefined|NaN|null")
OVERFLOWING = """() => [...document.querySelectorAll('.main-svg, .cloud span, .tile dd, .scroll, .key, p')]
    .filter(one => {
        const box = one.closest('.cloud, .tile, figure, body').getBoundingClientRect();
        return one.getBoundingClientRect().right > box.right + 1 || (one.matches('dd') && one.scrollWidth > one.clientWidth);
    }).map(one => one.outerHTML.slice(0, 80))"""
WORDS_FOR_THE_READER = """() => {
    const copy = document.querySelector('main').cloneNode(true);
    for (const typed of copy.querySelectorAll('code, pre, td.long')) typed.remove();
    const walker = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode.data);
    return texts.join(' ');
}"""
DESCRIBE_CHARTS = """() => [...document.querySelectorAll('.plot')].map(plot => {
    plot.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowRight'}));
    const text = selector => plot.querySelector(selector)?.textContent;
    const key = text('.cbtitle') ?? plot.previousElementSibling.textContent;
    const hover = [...plot.querySelectorAll('.hoverlayer text')].map(one => one.dataset.unformatted).join(' ');
    return {id: plot.id, x: text('.xtitle'), y: text('.ytitle'), key, hover, isDrawn: !!plot.querySelector('.trace, .hm')};
})"""
MARK_THE_ENDS = """() => [...document.querySelectorAll('figure.chart, .trades > li')].map((one, number) => {
    one.style.position = 'relative';
    for (const end of ['top', 'bottom']) {
        one.insertAdjacentHTML('beforeend', `<span style="position: absolute; ${end}: 0; right: 0">${end}${number}x</span>`);
    }
}).length"""


@pytest.fixture(scope="module")
def report(planted, visit):
    return visit(planted.report_path)


def resize(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.wait_for_function(ALL_ARE_DRAWN)


def assert_fits(page, width):
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    resize(page, width)
    assert page.evaluate(OVERFLOWING) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def assert_is_in_words(page):
    charts = page.evaluate(DESCRIBE_CHARTS)
    assert len(charts) == page.evaluate("Object.keys(FIGURES).length") > 0
    assert [chart for chart in charts if not all(chart.values()) or RAW.search(chart["hover"])] == []
    assert RAW.findall(page.evaluate(WORDS_FOR_THE_READER)) == []


def test_the_first_screen_is_the_tear_sheet(planted, report):
    resize(report, 1280)
    assert report.locator(".verdict strong").inner_text() == planted.summary()["verdict"]["headline"]
    assert report.locator(".tile .gauge").count() == 5
    assert report.locator("#plot-equity").evaluate("plot => plot.getBoundingClientRect().bottom + scrollY") <= 800


def test_every_chart_has_labelled_axes_a_key_and_a_hover_and_no_raw_key_shows(report):
    assert_is_in_words(report)


@pytest.mark.parametrize("width", [1280, 800, 390])
def test_nothing_overflows_as_the_window_narrows(planted, report, width):
    assert_fits(report, width)
    for side in ("up", "down"):
        heaviest = sorted(planted.summary()["words"][side], key=lambda row: -row["weight"])[:40]
        assert {row["term"] for row in heaviest} <= set(report.locator(f".cloud.{side} span").all_inner_texts())


def test_a_swipe_over_a_chart_scrolls_the_page(report):
    resize(report, 390)
    chart = report.locator("#plot-equity")
    chart.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    state = "plot => [scrollY, [...plot.layout.yaxis.range]]"
    top, shown = chart.evaluate(state)
    browser = report.context.new_cdp_session(report)
    browser.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    for kind, y in [("touchStart", 450), *(("touchMove", y) for y in range(430, 330, -20))]:
        browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 200, "y": y}]})
    browser.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    report.wait_for_function("top => scrollY > top + 20", arg=top)
    browser.send("Emulation.setTouchEmulationEnabled", {"enabled": False})
    assert chart.evaluate(state)[1] == shown


def test_the_keyboard_hides_a_line_and_reads_the_values(planted, report):
    report.get_by_role("button", name="Members, equally").focus()
    report.keyboard.press("Space")
    assert report.evaluate("document.querySelector('#plot-equity').data.at(-1).visible") is False
    report.keyboard.press("Space")
    report.keyboard.press("Tab")
    report.keyboard.press("End")
    equity = planted.summary()["backtest"]["equity"]
    said = report.locator("[aria-live]").text_content()
    assert said.startswith(f"{equity['session'][-1]}. Net of costs : {equity['net'][-1]:,.0f}. ")


def test_the_dark_theme_reaches_the_charts(report):
    def brightness(selector, part):
        colour = report.locator(selector).first.evaluate("(one, part) => getComputedStyle(one)[part]", part)
        return np.mean([int(value) for value in re.findall(r"\d+", colour)])

    report.emulate_media(color_scheme="dark")
    assert brightness("html", "backgroundColor") < 50
    assert min(brightness("h1", "color"), brightness(".xtitle", "fill")) > 150
    report.emulate_media(color_scheme="light")
    assert brightness(".xtitle", "fill") < 120


def test_on_a4_no_chart_or_trade_is_cut_and_bars_are_printed(report):
    resize(report, 1280)
    report.emulate_media(color_scheme="dark")
    report.evaluate(
        """addEventListener('beforeprint', () => window.tooWide = [...document.querySelectorAll('table, .main-svg')]
        .filter(one => one.checkVisibility() && one.getBoundingClientRect().width > 704).length)"""
    )
    count = report.evaluate(MARK_THE_ENDS)
    sheets = list(pypdfium2.PdfDocument(report.pdf(format="A4")))
    texts = [sheet.get_textpage().get_text_range() for sheet in sheets]

    def sheet_with(words):
        return next(number for number, text in enumerate(texts) if words in text)

    assert count > 30
    assert [one for one in range(count) if sheet_with(f"top{one}x") != sheet_with(f"bottom{one}x")] == []
    assert report.evaluate("tooWide") == 0
    pixels = sheets[sheet_with("What became of each")].render(rev_byteorder=True).to_numpy()[..., :3]
    assert (pixels == [0x1D, 0x5F, 0xB8]).all(axis=-1).sum() > 500  # the funnel's bars
    assert np.median(pixels) == 255


def test_a_large_sweep_keeps_its_views_and_opens_on_the_studys_rule(planted_summary, visit, tmp_path):
    model = planted_summary.backtest.sweep[0]
    grid = product((0.1, 0.3), (1, 2), range(1, 31), (0, 5))
    rows = [
        structs.replace(model, share=share, hold=hold, max_positions=most, cost_bps=cost, sharpe=most / hold - cost)
        for share, hold, most, cost in grid
    ]
    backtest = structs.replace(planted_summary.backtest, sweep=rows, sweep_rules=len(rows), detail=None)
    page = visit(put(tmp_path / "report.html", render_report(structs.replace(planted_summary, backtest=backtest))))

    def shown():
        marks = "plot => plot.layout.shapes.filter(shape => shape.visible === true).map(shape => shape.name)"
        return page.locator("#plot-sweep .heatmap-label").all_text_contents(), page.locator("#plot-sweep").evaluate(
            marks
        )

    views = page.get_by_label("Rules with")
    assert views.locator("option").count() == 60
    assert views.input_value() == "20 positions, 5 bps a side (the study's)"
    assert shown() == (["15.00", "15.00", "5.00", "5.00"], ["The study's rule"])
    views.press("End")
    assert views.input_value() == "30 positions, 5 bps a side (the best)"
    assert shown() == (["25.00", "25.00", "10.00", "10.00"], ["The best at 5 bps"])


def test_a_trade_of_several_signals_shows_its_span_and_the_signal_that_lost_most(visit, tmp_path):
    """Four signals keep one position open. The first earns 2%, and the third loses 10%."""
    days = sessions_between("2019-01-02", "2019-04-30")
    moves = np.zeros(len(days))
    moves[11:15] = [0.02, -0.01, -0.10, -0.02]
    moves[31::10] = 0.01
    closes = 100 * np.cumprod(1 + moves)
    prices = "".join(f"{day},ACME.O,{close}\n{day},WIDG.N,50\n" for day, close in zip(days, closes, strict=True))
    signals = [f"{day} 10:00,ACME.O,1" for day in (*days[10:14], *days[30:-1:10])]
    index = "".join(f"{day},2000\n" for day in days)
    files = {"prices.csv": f"date,symbol,close\n{prices}", "index.csv": f"date,close\n{index}"}
    study = signal_study(tmp_path, signals, files)
    page = visit(study.run().report_path, 390)

    worst = " ".join(page.locator("figure", has_text="The worst trades").locator("li").first.inner_text().split())
    assert f"{days[10]} to {days[14]}" in worst
    assert f"Of its 4 signals, that of {days[12]} lost the most: −0.50%" in worst
    assert study.summary()["backtest"]["break_even_bps"] < 0
    assert "There is no break-even cost" in page.locator("main").inner_text()
    assert_fits(page, 390)


def test_the_words_named_beside_a_trade_are_marked_in_its_quotes(report):
    trades = report.locator(".trades > li").all()
    assert len(trades) == 10
    for trade in trades:
        strongest = trade.locator(".words span").first.inner_text().split()[0]
        assert strongest in [word.lower() for word in trade.locator("mark").all_inner_texts()]


@pytest.mark.parametrize("kind", ["audit", "monitor", "comparison"])
def test_the_other_pages_are_in_words_and_fit_a_phone(kind, planted, request, visit, tmp_path):
    path = tmp_path / "page.html"
    if kind == "comparison":
        longer = request.getfixturevalue("copy")(**{"backtest.hold": 2}).run()
        compare(planted, longer, page=path)
    else:
        put(path, {"audit": audit_page, "monitor": monitor_page}[kind]())
    page = visit(path, 390)
    assert_fits(page, 390)
    assert_is_in_words(page)


def test_html_in_headlines_categories_and_sectors_stays_text(planted, visit, tmp_path):
    path = inputs_copy(planted, tmp_path / "study")
    for file in path.parent.glob("archive/*"):
        put(
            file,
            gzip.decompress(file.read_bytes())
            .decode()
            .replace('", "takeSequence', f' {MARKUP}", "takeSequence')
            .replace('"N2:RES"', f'"N2:<a href=x>{MARKUP}"'),
        )
    companies = path.with_name("companies.csv")
    companies.write_text(companies.read_text().replace(",Steel\n", f",{MARKUP}\n"))
    page = visit(Study.load(path, overrides={"name": MARKUP}).run().report_path)
    assert MARKUP in page.locator(".headline").first.inner_text()
    assert "<a href=x>" in page.locator("figure:has(#plot-events_category) .key").text_content()
    assert page.locator("#plot-sectors .ytick", has_text="<img src=x").count() == 1
    assert page.locator("img, a:not(nav a)").count() == 0
