"""What a study's models need from files, libraries and the machine. Both `check` and `train` ask before any fit.

Each need is tried by the function that a fit would call. Those are slow to import, so each waits for its turn.
"""

from importlib import import_module

import pyarrow as pa

from newsalpha.errors import InputError
from newsalpha.models.entries import blaming, parameter_choices, with_members
from newsalpha.models.kind import Kind, built_in_kind, explaining_missing_library
from newsalpha.models.kinds.bert import BertParameters
from newsalpha.models.kinds.tone import ToneParameters
from newsalpha.models.parameters import EmbeddingParameters, FeatureParameters, FrozenParameters, NetworkParameters
from newsalpha.models.registered import registered_estimator
from newsalpha.settings import Settings

_SAMPLED_VECTORS = 100


def require_trainable(settings: Settings, companies: pa.Table) -> None:
    """Raise InputError for the first entry under `models` that lacks something."""
    has_sectors = companies["sector"].null_count < len(companies)
    for place, spec in with_members(settings.models):
        with blaming(place):
            if spec.per_sector and not has_sectors:
                raise InputError("per_sector needs a `sector` column in the companies file.")
            kind = built_in_kind(spec.name)
            for choice in parameter_choices(spec):
                if kind is None:
                    _try_own(spec.name, choice)
                else:
                    _try_built_in(kind, choice)


def _try_built_in(kind: Kind, choice: dict[str, object]) -> None:
    parameters = kind.parameters(**choice)
    features = parameters.features if isinstance(parameters, FeatureParameters) else None
    if kind.needs_no_training:
        kind.estimator_class()(**choice).pin().readings()
    if isinstance(parameters, NetworkParameters):
        kind.estimator_class()  # which explains a missing library
        _try_device(parameters.device)
    if isinstance(parameters, FrozenParameters) and parameters.device not in ("auto", "cpu"):
        _try_device(parameters.device)
    if isinstance(parameters, ToneParameters) and parameters.word_list:
        from newsalpha.models.estimators.tone import read_word_list

        read_word_list(parameters.word_list)
    if isinstance(parameters, EmbeddingParameters) or features in ("word2vec", "doc2vec"):
        with explaining_missing_library(needed_by=features or "word2vec"):
            import_module("gensim")
    if (isinstance(parameters, EmbeddingParameters) or features == "word2vec") and parameters.word_vectors:
        from newsalpha.models.vectorizers.word_vectors import load_vectors

        load_vectors(parameters.word_vectors, limit=_SAMPLED_VECTORS)
    if isinstance(parameters, BertParameters) or features == "sentences":
        _try_encoder(parameters.encoder, parameters.max_tokens)


def _try_device(name: str) -> None:
    with explaining_missing_library(needed_by="A GPU"):
        from newsalpha.models.pytorch.devices import choose_device

    choose_device(name)


def _try_encoder(name: str, max_tokens: int) -> None:
    with explaining_missing_library(needed_by="An encoder"):
        from newsalpha.models.pytorch.encoders import load_encoder

    load_encoder(name, max_tokens)


def _try_own(name: str, choice: dict[str, object]) -> None:
    from newsalpha.models.estimators.own import configured

    configured(registered_estimator(name), choice)
