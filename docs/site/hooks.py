"""Lets the site be built from pages that are written to be read in the repository."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
_NOTICE = "lib/newsalpha/corpus/text/lists/scowl-copyright.txt"
_OUTSIDE_DOCS = {"index.md": "README.md", "CHANGELOG.md": "CHANGELOG.md", _NOTICE: _NOTICE}


def on_files(files, config):
    """Add the files that lie outside docs/. The README becomes the home page."""
    for name, source in _OUTSIDE_DOCS.items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, **_):
    """Lead links to where those files are on the site, and show what a comment `<!-- site` holds."""
    markdown = re.sub(r"\]\((docs/|\.\./)", "](", markdown).replace("](README.md", "](index.md")
    return re.sub(r"<!-- site\n(.*?)\n-->", r"\1", markdown, flags=re.DOTALL)
