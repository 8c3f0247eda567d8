"""Pretrained models on the time that they may know, and on the time after."""

from newsalpha.analysis.report.page.section import Section

SECTION = Section(title="Hindsight", position=27, is_in=lambda summary: bool(summary.news and summary.news.hindsight))
