"""The report's charts and tables, from Python."""

import re
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
import pytest

from newsalpha import InputError, Study
from newsalpha.analysis.report import page
from newsalpha.analysis.report.tables import REPORT_TABLES, frame_of
from newsalpha.storage.schemas import SCHEMAS
from tests.helpers import study_file


def test_every_chart_and_table_of_the_page_names_a_call_that_works(planted):
    body = Path(planted.report_path).read_text("utf-8").partition("</main>")[0]
    figures = re.findall(r'<figure class="(chart|listing)">(.*?)</figure>', body, re.DOTALL)
    outside = re.sub(r'<figure class="(chart|listing)">.*?</figure>', "", body, flags=re.DOTALL)
    assert re.findall(r'<table|class="plot"|class="cloud', outside) == []

    charted = []
    for kind, content in figures:
        call = re.search(r'class="call">study\.(?:plot\.(\w+)\(\)|table\(&#34;(\w+)&#34;\))', content)
        if kind == "chart":
            charted.append(call[1])
            figure = getattr(planted.plot, call[1])()
            assert isinstance(figure, go.Figure)
            assert figure.layout.xaxis.title.text
            assert figure.layout.yaxis.title.text
        else:
            assert len(planted.table(call[2])) > 0
    assert sorted(charted) == sorted(planted.plot) == dir(planted.plot)


def test_the_sections_that_this_study_lacks_name_known_tables_too():
    templates = "".join(path.read_text("utf-8") for path in Path(page.__file__).parent.glob("sections/*.html"))
    assert "<table" not in templates
    named = set(re.findall(r'show\.table\("(\w*)"', templates))
    assert {"rival", "hindsight", "intraday", "search"} <= named <= {*REPORT_TABLES, *SCHEMAS}
    assert not REPORT_TABLES.keys() & SCHEMAS.keys()


def test_a_chart_holds_the_studys_figures(planted):
    net, gross, *_ = planted.plot("equity").data
    returns = planted.table("returns")
    assert list(gross.x) == list(net.x) == [str(day) for day in returns.session]
    assert net.y[-1] == pytest.approx(100_000 * (1 + returns.net).prod(), abs=0.01)


def test_the_confusion_table_agrees_with_pandas(planted):
    rows = planted.table("predictions").query("headline and part == 'test'").dropna(subset="label")
    found = planted.table("confusion").query("confidence == 0").set_index("label")
    expected = pd.crosstab(rows.label, rows.predicted).add_prefix("predicted_")
    assert found[expected.columns].to_dict() == expected.to_dict()


def test_a_wrong_name_lists_the_right_ones(planted):
    with pytest.raises(InputError, match="no chart 'equty'. Did you mean 'equity'. It has: .*drawdown"):
        planted.plot("equty")
    assert not hasattr(planted.plot, "intraday_curves")
    with pytest.raises(InputError, match="Did you mean 'leaderboard'"):
        planted.table("leaderbord")
    with pytest.raises(InputError, match="report has no table 'rival'"):
        planted.table("rival")
    with pytest.raises(InputError, match="no column 'acuracy'. Did you mean 'accuracy'"):
        planted.table("leaderboard", ["acuracy"])


def test_before_a_run_there_is_nothing_to_complete(planted, tmp_path):
    study = Study.load(study_file(planted), tmp_path)
    assert dir(study.plot) == []
    with pytest.raises(InputError):
        study.plot.equity()


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_every_table_of_the_report_can_be_exported(planted, tmp_path, file_format):
    sizes = {name: len(frame_of(planted.summary(), name)) for name in REPORT_TABLES}
    sizes = {name: size for name, size in sizes.items() if size}
    read = pd.read_csv if file_format == "csv" else pd.read_parquet
    paths = planted.export(*sizes, to=tmp_path, format=file_format)
    assert [len(read(path)) for path in paths] == list(sizes.values())
