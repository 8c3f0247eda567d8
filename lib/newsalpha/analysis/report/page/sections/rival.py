"""The model beside the user's own signal."""

from newsalpha.analysis.report.page.section import Section

SECTION = Section(title="Your signal", position=25, is_in=lambda summary: summary.rival is not None)
