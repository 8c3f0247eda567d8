"""The registry of built-in models, and the checks of a study's entries against it."""

import subprocess
import sys

import numpy as np
import pytest

from newsalpha import InputError, Study, register_model
from newsalpha.models import dump_model, kinds, load_model
from newsalpha.models.building import make_model
from newsalpha.models.kind import KINDS
from newsalpha.settings import Text
from tests.helpers import put

LEAST = "exchange: XNYS\nnews: news.csv\ncompanies: c.csv\nprices: p.csv\nindex: i.csv\n"
ONE_FILE_MODEL = """
import numpy as np

from newsalpha.models.base import TextModel
from newsalpha.models.kind import Kind
from newsalpha.models.parameters import ModelParameters, parameter_set


@parameter_set
class WordinessParameters(ModelParameters):
    per_word: float = 1.0


class Wordiness(WordinessParameters, TextModel):
    def _fit(self, data):
        self.usual_ = float(self._lengths(data.training.corpus).mean())

    def _scores(self, corpus):
        return self.per_word * (self._lengths(corpus) - self.usual_)

    def _lengths(self, corpus):
        return np.array([len(text.split()) for text in corpus.texts("tokens")])


KIND = Kind(estimator=Wordiness, parameters=WordinessParameters, preset={"per_word": 2})
"""


def models_of(folder, line):
    return Study.load(put(folder / "study.yaml", LEAST + line)).settings.models


def test_one_more_model_is_one_file(tmp_path, monkeypatch):
    put(tmp_path / "kinds" / "wordiness.py", ONE_FILE_MODEL)
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(tmp_path / "kinds")])
    with pytest.raises(InputError, match="models.0: per_word: should be a valid number"):
        models_of(tmp_path, "models: [{name: wordiness, per_word: many}]")
    [spec] = models_of(tmp_path, "models: [wordiness]")
    fitted = make_model(spec).fit(["a", "a b c"] * 20, ["down", "up"] * 20)

    path = tmp_path / "model.safetensors"
    path.write_bytes(dump_model(fitted, Text()))
    loaded = load_model(path)
    assert (loaded.per_word, loaded.usual_) == (2, 2)
    np.testing.assert_array_equal(loaded.predict(["x", "x y z w"]), ["down", "up"])


@pytest.mark.parametrize("name", KINDS.names())
def test_an_estimator_has_the_parameters_and_defaults_that_its_kind_declares(name):
    kind = KINDS.get(name)
    declared = vars(kind.parameters())
    if kind.takes_members:
        declared["members"] = ()
    if kind.takes_inputs:
        declared["inputs"] = ()
    assert kind.estimator_class()().get_params(deep=False) == declared


def test_loading_a_study_with_every_model_imports_nothing_heavy(tmp_path):
    path = put(tmp_path / "study.yaml", LEAST + f"models: {KINDS.names()}")
    program = "import sys, newsalpha; newsalpha.Study.load(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, check=True)
    assert not {"sklearn", "numba", "scipy", "torch"} & set(done.stdout.split())


def test_a_study_without_models_gets_the_default_with_its_preset(tmp_path):
    [spec] = models_of(tmp_path, "")
    assert (spec.name, spec.covariates) == ("stack", ("source", "time_of_day", "stories", "novelty"))


def test_an_entry_overrides_its_preset_and_its_paths_start_at_the_study_file(tmp_path):
    line = "models: [{name: dnn_1, dropout: 0}, {name: stack, covariates: []}, {name: tone, word_list: w.csv}]"
    network, stack, tone = models_of(tmp_path, line)
    assert network.parameters == {"layers": (64,) * 7, "dropout": 0, "ngrams": 3}
    assert stack.covariates == ()
    assert list(tone.files()) == [f"{tmp_path}/w.csv"]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("[{name: average, of: [tone, {name: tone, word: 1}]}]", "study.yaml: models.0.of.1: unknown key 'word'"),
        ("[{name: average, of: [nn_e_1]}]", "models.0: the members of an average share its labels"),
        ("[{name: logistic, of: [tone]}]", "models.0: `of`, a list of models, belongs to the model `average`"),
        ("[logistc, tonee]", "models.0: there is no model 'logistc'.*\n  models.1: there is no model 'tonee'"),
        ("[{name: logistic, covariates: novelty}]", "models.0: the covariate `novelty` needs `novelty: true`"),
        ("[{name: average, of: [{name: tone, covariates: novelty}]}]", "models.0.of.0: the covariate `novelty` needs"),
        ("[{name: logistic, features: doc2vec, algorithm: cbow}]", "algorithm: doc2vec is dbow or dm, not cbow"),
        ("[{name: ridge, algorithm: dm, grid: {features: [words, word2vec]}}]", "word2vec is cbow or skipgram, not dm"),
        ("[{name: average, of: [{name: cnn_1, algorithm: dm}]}]", "models.0.of.0: algorithm: word2vec is"),
        ("[{name: nn_e_2, stem: xx}]", "models.0: stem: there is no stemmer for the language 'xx'"),
        ("[nn_e_3]\ntext: {language: zh}", "models.0: stem: there is no stemmer for the language 'zh'"),
        ("[stack]\ntext: {language: ja, stem: true}", "text.stem: there is no stemmer for the language 'ja'"),
        ("[{name: logistic, features: annotator}]", "features: annotator needs an `annotator`"),
        ("[{name: logistic, features: annotator}]\nannotator: stems", "with an `embedding`"),
        ("[{name: logistic, baseline: ff3}]", "baseline: ff3 needs Ken French's daily file"),
        ("[{name: nbsvm, seed: 4294967295, seeds: 2}]", "seed: the seeds of all fits must be less"),
        ("[nbsvm]\nseed: 4294967296", "seed: the seeds of all fits must be less"),
        ("[{name: nbsvm, C: .inf}]", "C: should be a finite number"),
        ("[{name: 5}]", "there is no model '5'"),
        ("[{name: logistic, parameters: 5}]", "models.0: `parameters` holds keys and values"),
    ],
)
def test_a_fault_names_its_entry(tmp_path, entries, message):
    with pytest.raises(InputError, match=message):
        models_of(tmp_path, f"models: {entries}")


def test_a_built_in_name_cannot_be_registered():
    with pytest.raises(InputError, match="a model of newsalpha's own"):
        register_model("logistic", object())


def test_a_package_adds_an_estimator_by_entry_point(tmp_path, monkeypatch):
    put(tmp_path / "theirs-1.dist-info" / "METADATA", "Name: theirs\nVersion: 1\n")
    entry_point = "[newsalpha.models]\nof_a_package = sklearn.naive_bayes:BernoulliNB\n"
    put(tmp_path / "theirs-1.dist-info" / "entry_points.txt", entry_point)
    monkeypatch.syspath_prepend(tmp_path)
    [spec] = models_of(tmp_path, "models: [{name: of_a_package, alpha: 5}]")
    assert repr(make_model(spec).estimator) == "BernoulliNB(alpha=5)"
