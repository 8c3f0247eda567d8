"""The JSON schema of a study file: pydantic's own, with the short forms and with each model's parameters."""

import json
from functools import cache
from importlib import import_module

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from newsalpha.models.kind import KINDS
from newsalpha.settings import ModelSpec, NewsSource, Settings
from newsalpha.settings.types import listed, resolved
from tests.manual.keys import keys_of

REFERENCE = "#/definitions/"
_PROBE = "a bare word"


class _WithShortForms(GenerateJsonSchema):
    """Describes what a user may write, where pydantic would describe what that is expanded to."""

    def field_title_should_be_set(self, schema):
        return False

    def function_before_schema(self, schema):
        described = super().function_before_schema(schema)
        if schema["function"]["function"] is listed:
            return {"anyOf": [described["items"], described]}
        return described

    def function_after_schema(self, schema):
        described = super().function_after_schema(schema)
        return described | {"format": "path"} if schema["function"]["function"] is resolved else described

    def str_schema(self, schema):
        described = super().str_schema(schema)
        is_any_text = described == {"type": "string"}
        return {"type": ["string", "number"]} if is_any_text else described  # as in `where: {Mark: 1}`

    def model_schema(self, schema):
        section = schema["cls"]
        described = super().model_schema(schema)
        for key in keys_of(section):
            described["properties"][key.name]["description"] = key.sentence
        return described


def fields_of(cls):
    """Return the schema of each key of a section, or of a model's parameters."""
    whole = _generated(cls)
    return whole.get("properties") or whole["$defs"][cls.__name__]["properties"]


@cache
def _generated(cls):
    return TypeAdapter(cls).json_schema(schema_generator=_WithShortForms, ref_template=REFERENCE + "{model}")


def section_named(name):
    """Return the class of settings that a reference names."""
    modules = [import_module(f"newsalpha.settings.{module}") for module in ("sections", "inputs")]
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def study_schema():
    """Build the schema, in draft 7, which is what editors know best."""
    whole = _generated(Settings)
    definitions = {name: _section(section_named(name), keys) for name, keys in whole["$defs"].items()}
    for kind in KINDS.all().values():
        definitions |= _parameter_definitions(kind.parameters)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A newsalpha study",
        "type": "object",
        "additionalProperties": False,
        "required": whole["required"],
        "anyOf": [{"required": ["news"]}, {"required": ["signals"]}],
        "properties": whole["properties"],
        "definitions": definitions,
    }


def schema_text():
    """Write the schema with a line for each definition, so that a change shows as a short diff."""

    def written(value, depth):
        if depth == 0 or not isinstance(value, dict):
            return json.dumps(value, ensure_ascii=False)
        return "{\n" + ",\n".join(f'"{key}": {written(inner, depth - 1)}' for key, inner in value.items()) + "\n}"

    return written(study_schema(), depth=2) + "\n"


def _section(section, described):
    mapping = {key: value for key, value in described.items() if key not in ("title", "description")}
    if section is NewsSource:
        del mapping["required"]
        mapping["anyOf"] = [{"required": ["path"]}, {"required": ["table"]}]
    if section is ModelSpec:
        mapping = _model_entry(mapping)
    return {"anyOf": [mapping, *_short_forms(section, mapping["properties"])]}


def _short_forms(section, properties):
    """Ask the section which values it expands."""
    if isinstance(expanded := section.expand(_PROBE), dict):
        [key] = expanded
        yield {name: value for name, value in properties[key].items() if name != "default"}
    if section.expand(True) == {}:
        yield {"const": True}
    if section.expand(None) == {} and section is not ModelSpec:
        yield {"type": "null"}


def _model_entry(mapping):
    """Let an entry hold the parameters of the model that it names. Those of a user's own model cannot be known."""
    kinds = KINDS.all()
    name = mapping["properties"]["name"] | {"type": "string", "examples": list(kinds)}
    rules = []
    for parameters in dict.fromkeys(kind.parameters for kind in kinds.values()):
        names = [title for title, kind in kinds.items() if kind.parameters is parameters]
        own = {"$ref": REFERENCE + parameters.__name__}
        own_names = {"enum": list(fields_of(parameters))}
        then = {
            "allOf": [own],
            "propertyNames": {"anyOf": [own_names, {"enum": list(ModelSpec.model_fields)}]},
            "properties": {"parameters": {"allOf": [own], "propertyNames": own_names}, "grid": {"propertyNames": own_names}},
        }  # fmt: skip
        rules.append({"if": {"properties": {"name": {"enum": names}}, "required": ["name"]}, "then": then})
    return mapping | {
        "additionalProperties": True,
        "properties": mapping["properties"] | {"name": name},
        "allOf": rules,
    }


def _parameter_definitions(parameters):
    """Define each parameter once, under the class that declares it, and the set as references to those."""
    definitions = {}
    references = {}
    for key in keys_of(parameters):
        if key.name in ModelSpec.model_fields:
            continue
        name = f"{key.owner.__name__}.{key.name}"
        definitions[name] = fields_of(parameters)[key.name] | {"description": key.sentence}
        references[key.name] = {"$ref": REFERENCE + name}
    return definitions | _generated(parameters).get("$defs", {}) | {parameters.__name__: {"properties": references}}
