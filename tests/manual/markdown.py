"""The pieces that generated pages are written with."""

import json

NOTICE = "<!-- Generated from the code by `python -m tests.manual`. Edit the docstrings, and run that again. -->"
_LONGEST_DEFAULT = 70


def page(title, parts):
    return "\n\n".join([f"# {title}", NOTICE, *parts]) + "\n"


def table(titles, rows):
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def default_in_words(value):
    if value is None or value in ((), [], {}):
        return ""
    text = as_yaml(value)
    return f"`{text}`" if len(text) <= _LONGEST_DEFAULT else "built in"


def as_yaml(value):
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, float):
        return f"{value:f}".rstrip("0").rstrip(".")
    return value if isinstance(value, str) else json.dumps(value)
