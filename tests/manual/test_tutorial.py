"""The tutorial must work as it is written, and every command in the manual must exist with its options."""

import re
import shlex

import pytest
import typer.main

from newsalpha.cli import app, main
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_FIGURE = re.compile(r"[+-]?\d+(\.\d+)?")


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(block):
    lines = [line.partition(" > ")[0] for line in block.splitlines() if line.startswith("newsalpha ")]
    return [shlex.split(line, comments=True)[1:] for line in lines]


def follow(text, capsys):
    """Run a page's commands and Python. What it quotes must have been printed just before, figures apart."""
    printed = ""
    for language, block in blocks(text):
        if language == "sh":
            for arguments in commands(block):
                with pytest.raises(SystemExit) as end:
                    main(arguments)
                printed = "".join(capsys.readouterr())
                assert end.value.code == 0, printed
        elif language == "text":
            for line in block.splitlines():
                assert _FIGURE.sub("#", line) in _FIGURE.sub("#", printed)
        elif language == "python":
            exec(block, {})


def test_the_tutorial_and_the_rehearsal_of_going_live(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.set_threshold", lambda threshold: None)  # a command tunes its whole process
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    follow(tutorial, capsys)
    assert capsys.readouterr().out.startswith("edge\n")
    [shown] = [block for language, block in blocks(tutorial) if language == "yaml"]
    assert set(shown.splitlines()) <= set((tmp_path / "demo/study.yaml").read_text().splitlines())

    rehearsal, _ = (ROOT / "docs/guide-live.md").read_text().split("## 2.")
    follow(rehearsal, capsys)
    assert (tmp_path / "targets/monitor.html").exists()


def test_every_command_in_the_manual_parses():
    known = typer.main.get_command(app).commands
    shown = [block for page in PAGES for language, block in blocks(page.read_text()) if language == "sh"]
    # A line with brackets is a synopsis.
    lines = [arguments for block in shown for arguments in commands(block) if "[" not in " ".join(arguments)]
    assert len(lines) > 40
    for name, *arguments in lines:
        known[name].make_context(name, arguments)
