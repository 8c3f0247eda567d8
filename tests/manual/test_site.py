"""The manual must build as a site, and its links must also hold where it is read as plain Markdown."""

import re
import subprocess
import sys
from typing import get_args

from selectolax.lexbor import LexborHTMLParser

from newsalpha.analysis.report.trading_outcome import TradingOutcome
from newsalpha.analysis.report.verdict import Kind
from newsalpha.stages import PIPELINE
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_site_builds_with_no_broken_link_and_asks_no_other_host(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    python = LexborHTMLParser((tmp_path / "python.html").read_text())
    assert "The last stage to run." in python.text()
    for page in tmp_path.glob("*.html"):
        loaded = LexborHTMLParser(page.read_text()).css("script[src], img, link[rel=stylesheet]")
        addresses = [node.attributes.get("src") or node.attributes["href"] for node in loaded]
        assert not [address for address in addresses if "//" in address]
        assert all((tmp_path / address.lstrip("/")).exists() for address in addresses)


def test_each_link_leads_to_a_file_of_the_repository():
    for page in PAGES:
        targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
        assert not [target for target in targets if not (page.parent / target).exists()], page.name


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in PAGES[1:]}


def rows_under(name, heading):
    """Return the cells of the table rows that start with code, in one section of a page."""
    section = (ROOT / "docs" / name).read_text().split(f"\n## {heading}\n")[1].split("\n#")[0]
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("| `")]


def names_in(cell):
    return tuple(re.findall(r"`(\w+)`", cell))


def test_the_table_of_stages_is_the_pipeline():
    rows = rows_under("running.md", "Stages")
    shown = [(*names_in(name), "yes" in spark, names_in(writes)) for name, _, spark, writes in rows]
    assert shown == [(stage.name, stage.spark, stage.writes) for stage in PIPELINE]


def test_every_verdict_is_explained():
    explained = {name for row in rows_under("statistics.md", "The verdict") for name in names_in(row[0])}
    assert explained == {*get_args(Kind), *get_args(TradingOutcome)}
