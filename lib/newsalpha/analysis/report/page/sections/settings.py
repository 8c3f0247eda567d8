"""How the study was run: its settings, and the versions of the code and the tables."""

import yaml

from newsalpha.analysis.report.page.section import Section


def _as_yaml(value: object, on_one_line: bool) -> str:
    text = yaml.safe_dump(value, sort_keys=False, allow_unicode=True, default_flow_style=on_one_line)
    return text.removesuffix("...\n").strip()  # YAML ends a lone value with dots


SECTION = Section(title="Settings", position=90, values=lambda summary: {"as_yaml": _as_yaml})
