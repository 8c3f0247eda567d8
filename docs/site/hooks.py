"""Lets the site be built from pages that are written to be read in the repository."""

import re
from pathlib import Path

from mkdocs.structure.files import File
from selectolax.lexbor import LexborHTMLParser

ROOT = Path(__file__).parents[2]
_NOTICE = "lib/newsalpha/corpus/text/lists/scowl-copyright.txt"
_OUTSIDE_DOCS = {"index.md": "README.md", "CHANGELOG.md": "CHANGELOG.md", _NOTICE: _NOTICE}
_LONGEST_FIGURE = 45  # characters in a cell; a table with a longer one holds prose


def on_files(files, config):
    """Add the files that lie outside docs/. The README becomes the home page."""
    for name, source in _OUTSIDE_DOCS.items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, **_):
    """Lead links to where those files are on the site, and show what a comment `<!-- site` holds."""
    markdown = re.sub(r"\]\((docs/|\.\./)", "](", markdown).replace("](README.md", "](index.md")
    markdown = markdown.replace('src="docs/', 'src="')
    return re.sub(r"<!-- site\n(.*?)\n-->", r"\1", markdown, flags=re.DOTALL)


def on_page_content(html, **_):
    """Mark the tables of prose, and give their cells their columns' titles, which a narrow screen shows."""
    page = LexborHTMLParser(html)
    for table in page.css("table"):
        if not any(len(cell.text()) > _LONGEST_FIGURE for cell in table.css("td")):
            continue
        table.attrs["data-prose"] = ""
        titles = [cell.text() for cell in table.css("th")]
        for row in table.css("tbody tr"):
            for title, cell in zip(titles[1:], row.css("td")[1:], strict=True):
                if title:
                    cell.attrs["data-title"] = title
    return page.body.inner_html
