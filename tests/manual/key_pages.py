"""The generated pages on the study file's keys and on the models' parameters."""

import dataclasses
import inspect
import json
import re
from importlib import import_module

from newsalpha.models.kind import KINDS
from newsalpha.settings import ModelSpec, Settings, Source
from tests.manual.keys import keys_of
from tests.manual.markdown import as_yaml, default_in_words, page, table
from tests.manual.schema import REFERENCE, fields_of, section_named

_KEY_COLUMNS = ("key", "takes", "default", "meaning")
_NOUNS = {"string": "text", "number": "number", "integer": "integer", "boolean": "true or false"}
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to", "exclusiveMaximum": "to under"}
_FORMATS = {"date": "date", "date-time": "time", "path": "path"}
_NO_REAL_LIMIT = 1_000_000
_SPELLINGS = {word: word.upper() for word in ("Svm", "Svc", "Rbf", "Llm", "Bert", "Sestm", "Nb")}
_SPELLINGS |= {"Bayes": "Bayes", "Ngram": "n-gram", "Model": "common"}

# The page that explains each section of the study file.
_EXPLAINED_IN = {
    "news": "[News files](news.md)",
    "signals": "[Signals of your own](backtest.md#signals-of-your-own)",
    "companies": "[Companies](market.md#companies)",
    "membership": "[Membership](market.md#membership)",
    "prices": "[Prices and the index](market.md#prices-and-the-index)",
    "actions": "[Dividends and splits](prices.md#dividends-and-splits)",
    "ticks": "[Ticks and bars](market.md#ticks-and-bars)",
    "ingest": "[When the raw news is gone](running.md#when-the-raw-news-is-gone)",
    "documents": "[Documents](documents.md)",
    "text": "[Cleaning](documents.md#cleaning)",
    "novelty": "[Novelty](documents.md#novelty)",
    "annotator": "[Spark NLP](documents.md#spark-nlp-and-other-spark-ml-pipelines)",
    "labels": "[Labels](labels.md)",
    "split": "[Splits](models.md#splits)",
    "models": "[The models' parameters](parameters.md)",
    "backtest": "[The daily backtest](backtest.md) and [Costs and capacity](costs.md)",
    "sweep": "[Sweeps](backtest.md#sweeps)",
    "intraday": "[The intraday backtest](intraday.md)",
}


def keys_page():
    parts = [
        "This page lists every key of a [study file](study-file.md). Where no default is shown, the key is unset until you give it.",
        "## The study",
        table(_KEY_COLUMNS, _section_rows(Settings)),
        "## Every input",
        "Each input takes these keys, and some take more, as listed below. An input with no other key can be just its path.",
        table(_KEY_COLUMNS, _section_rows(Source)),
    ]
    for section, names in _sections().items():
        is_input = issubclass(section, Source)
        rows = _section_rows(section, without=Source.model_fields if is_input else ())
        subject = " and ".join(f"`{name}`" for name in names)
        lead = "These come on top of the keys of [every input](#every-input). " if is_input else ""
        parts += [f"## {subject}", f"{lead}See also {_EXPLAINED_IN[names[0]]}.", table(_KEY_COLUMNS, rows)]
    return page("The study file's keys", parts)


def parameters_page():
    kinds = KINDS.all()
    rows = [
        (f"`{name}`", _module_sentence(name), ", ".join(_preset(kind)), _link_to_set(kind.parameters))
        for name, kind in kinds.items()
    ]
    parts = [
        "An entry under `models` takes [the keys of every entry](keys.md#models), and beside them the parameters of the model\n"
        "that it names. [Models](models.md) explains how they work. A preset is a value that the name brings with it, and that you may override.",
        table(("model", "what it is", "preset", "parameters"), rows),
    ]
    sets = {base for kind in kinds.values() for base in kind.parameters.__mro__ if dataclasses.is_dataclass(base)}
    for parameters in sorted(sets, key=lambda cls: (len(cls.__mro__) > 2, _title_of_set(cls).lower())):
        parts.append(f"## {_title_of_set(parameters)}")
        parts.append(_who_takes(parameters, kinds))
        own = [key for key in keys_of(parameters) if key.owner is parameters]
        if own:
            parts.append(table(_KEY_COLUMNS, [_key_row(key, fields_of(parameters)[key.name]) for key in own]))
    return page("The models' parameters", parts)


def _sections():
    """Group the study's keys by the section that they take, apart from plain inputs."""
    names = {}
    for name, described in fields_of(Settings).items():
        if (section := _section_in(described)) not in (None, Source):
            names.setdefault(section, []).append(name)
    return names


def _section_in(described):
    found = re.search(REFERENCE + r"(\w+)", json.dumps(described))
    return section_named(found[1]) if found else None


def _section_rows(section, without=()):
    required = {name for name, field in section.model_fields.items() if field.is_required()}
    keys = [key for key in keys_of(section) if key.name not in without]
    rows = []
    for key in keys:
        described = fields_of(section)[key.name]
        if inner := _section_in(described):
            described = {"link": _link_to_section(inner)}
        elif not section.model_fields[key.name].is_required() and not _needs_keys(section):
            described = described | {"default": _default_of(section, key.name)}
        rows.append(_key_row(key, described, is_required=key.name in required))
    return rows


def _needs_keys(section):
    return any(field.is_required() for field in section.model_fields.values()) or section.__name__ == "Annotator"


def _default_of(section, name):
    """Read a default from an empty section, since a validator may fill it in."""
    return getattr(section(), name)


def _link_to_section(section):
    if section is Source:
        return "[an input](#every-input)"
    anchor = "-and-".join(_sections()[section])
    noun = "an input" if issubclass(section, Source) else "entries" if section is ModelSpec else "keys"
    return f"[{noun}](#{anchor})"


def _key_row(key, described, is_required=False):
    assert key.sentence, f"{key.owner.__name__}.{key.name} needs a sentence under its field"
    default = "required" if is_required else default_in_words(described.get("default"))
    return f"`{key.name}`", _type_in_words(described), default, key.sentence


def _type_in_words(described):
    if "link" in described:
        return described["link"]
    if "anyOf" in described:
        choices = [choice for choice in described["anyOf"] if choice != {"type": "null"}]
        if len(choices) == 2 and choices[1].get("items") == choices[0]:
            return f"{_type_in_words(choices[0])}; or a list"
        return ", or ".join(map(_type_in_words, choices))
    if "enum" in described or "const" in described:
        return ", ".join(f"`{choice}`" for choice in described.get("enum") or [described["const"]])
    if "format" in described:
        return _FORMATS[described["format"]]
    kind = described["type"]
    if kind == "array":
        return f"a list, each {_type_in_words(described['items'])}" if "items" in described else "a pair"
    if kind == "object":
        return "mapping"
    limits = {word: described[name] for name, word in _BOUNDS.items() if name in described}
    bounds = [f"{word} {limit:,g}" for word, limit in limits.items() if limit < _NO_REAL_LIMIT]
    return " ".join([_NOUNS[kind if isinstance(kind, str) else kind[0]], *bounds])


def _module_sentence(name):
    return inspect.getdoc(import_module(f"{KINDS.package}.{name}"))


def _preset(kind):
    return [f"`{key}: {as_yaml(value)}`" for key, value in kind.preset.items()]


def _title_of_set(parameters):
    words = re.findall("[A-Z][a-z]*", parameters.__name__)
    first, *others = (_SPELLINGS.get(word) or word.lower() for word in words)
    return " ".join([first[0].upper() + first[1:], *others])


def _link_to_set(parameters):
    title = _title_of_set(parameters)
    return f"[{title.removesuffix(' parameters')}](#{title.lower().replace(' ', '-')})"


def _who_takes(parameters, kinds):
    names = [f"`{name}`" for name, kind in kinds.items() if issubclass(kind.parameters, parameters)]
    takers = "every model" if len(names) == len(kinds) else ", ".join(names)
    bases = [_link_to_set(base) for base in parameters.__mro__[1:] if dataclasses.is_dataclass(base)]
    return f"These belong to {takers}." + (f" They include the parameters under {', '.join(bases)}." if bases else "")
