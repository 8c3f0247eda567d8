"""The files that are generated from the code and committed, so that they can be read without building anything."""

from tests.manual import reference, schema

GENERATORS = {
    "docs/keys.md": reference.keys_page,
    "docs/parameters.md": reference.parameters_page,
    "docs/commands.md": reference.commands_page,
    "docs/python.md": reference.python_page,
    "lib/newsalpha/settings/study.schema.json": schema.schema_text,
}
