"""The generated pages and the editors' schema must say what the code does."""

import json
import re

import jsonschema
import pytest
import yaml

from newsalpha import InputError, Study
from newsalpha.models.kind import KINDS
from newsalpha.settings.types import Section
from newsalpha.tools.setup.init import write_study
from tests.helpers import ROOT, inputs_copy, study_file
from tests.manual.generated import GENERATORS
from tests.manual.keys import keys_of

SCHEMA = json.loads((ROOT / "lib/newsalpha/settings/study.schema.json").read_text())
SMALLEST = "{exchange: XNYS, news: n.csv, companies: c.csv, prices: p.csv, index: i.csv}"


def faults(keys):
    as_an_editor_sees_them = json.loads(json.dumps(keys, default=str))
    return [error.message for error in jsonschema.Draft7Validator(SCHEMA).iter_errors(as_an_editor_sees_them)]


def subclasses(cls):
    return [found for child in cls.__subclasses__() for found in (child, *subclasses(child))]


def test_every_key_has_its_sentence_in_the_code():
    classes = [*subclasses(Section), *(kind.parameters for kind in KINDS.all().values())]
    keys = [key for cls in classes if cls.__module__.startswith("newsalpha.") for key in keys_of(cls)]
    assert len(keys) > 500
    assert not {f"{key.owner.__name__}.{key.name}" for key in keys if not (key.sentence or "").endswith(".")}


@pytest.mark.parametrize("name", GENERATORS)
def test_what_is_committed_is_what_the_code_generates(name):
    is_current = (ROOT / name).read_text(encoding="utf-8") == GENERATORS[name]()
    assert is_current, "run `python -m tests.manual`"


def test_the_schema_is_valid_and_is_shipped():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    assert '"**/*.json"' in (ROOT / "pyproject.toml").read_text()


def assert_names_the_schema_and_fits_it(path):
    [named] = re.findall(r"^# yaml-language-server: \$schema=(.+)$", path.read_text(), re.MULTILINE)
    assert json.loads((path.parent / named).read_text()) == SCHEMA
    assert not faults(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/*.yaml")), ids=lambda path: path.stem)
def test_each_study_of_conf_fits_the_schema(path):
    assert_names_the_schema_and_fits_it(path)


def test_the_studies_that_synth_and_init_write_fit_the_schema(planted, tmp_path):
    assert_names_the_schema_and_fits_it(ROOT / study_file(planted))
    inputs_copy(planted, tmp_path / "data")
    write_study([tmp_path / "data"], tmp_path / "mine.yaml", None, None)
    assert_names_the_schema_and_fits_it(tmp_path / "mine.yaml")


@pytest.mark.parametrize(
    "more",
    [
        "{news: [a.csv, {path: b.csv, where: {Mark: 1, source: [AP]}}]}",
        "{news: {table: wire.stories}}",
        "{novelty: true, annotator: lemmas, labels: null, shortcuts: no_costs}",
        "{ticks: ticks, intraday: true, sweep: {hold: 2, side: [long, long_short]}}",
        "{models: logistic, split: {test_from: 2018-01-01}, backtest: {rebalance: auto, borrow: fees.csv}}",
        "{models: [stack, {name: logistic, C: 1, ngrams: [1, 3], grid: {min_df: [1, 5]}, covariates: returns}]}",
        "{models: {name: average, of: [tone, {name: nbsvm, parameters: {beta: 0.5}}]}}",
        "{models: {name: stack, inputs: {name: llm, answers: {good: 1, bad: -1}, knowledge_cutoff: 2020-12-31}}}",
    ],
)
def test_the_schema_and_the_study_both_take_the_short_forms(more):
    keys = yaml.safe_load(SMALLEST) | yaml.safe_load(more)
    Study(**keys)
    assert not faults(keys)


@pytest.mark.parametrize(
    "more",
    [
        "{lables: {}}",
        "{backtest: {hodl: 2}}",
        "{backtest: {hold: 0}}",
        "{labels: {baseline: jenson}}",
        "{news: [{path: n.csv, timezon: UTC}]}",
        "{news: {timezone: UTC}}",
        "{prices: {path: p.csv, timezone: UTC}}",
        "{annotator: lemma}",
        "{models: {name: logistic, min_fd: 2}}",
        "{models: {name: logistic, min_df: many}}",
        "{models: {name: logistic, epochs: 2}}",
        "{models: {name: logistic, grid: {min_fd: [1]}}}",
        "{models: {name: average, of: [{name: nbsvm, parameters: {bta: 0.5}}]}}",
    ],
)
def test_the_schema_and_the_study_both_refuse_a_slip(more):
    keys = yaml.safe_load(SMALLEST) | yaml.safe_load(more)
    with pytest.raises(InputError):
        Study(**keys)
    assert faults(keys)
