"""The files that are generated from the code and committed, so that they can be read without building anything."""

from tests.manual import call_pages, key_pages, schema

GENERATORS = {
    "docs/keys.md": key_pages.keys_page,
    "docs/parameters.md": key_pages.parameters_page,
    "docs/commands.md": call_pages.commands_page,
    "docs/python.md": call_pages.python_page,
    "lib/newsalpha/settings/study.schema.json": schema.schema_text,
}
