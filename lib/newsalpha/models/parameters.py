"""The parameters that several models share. Those of a single model stand in its file under `kinds`.

An estimator inherits its constructor from such a class, and the study file is checked against the same class.
"""

import os
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, TypeVar, dataclass_transform

from pydantic import AfterValidator, Field, ValidationInfo

from newsalpha.errors import InputError
from newsalpha.settings.models import Covariate
from newsalpha.settings.types import Location, Positive, Share, resolved

Class = TypeVar("Class")

_ALGORITHMS = {"word2vec": ("cbow", "skipgram"), "doc2vec": ("dbow", "dm")}


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameter_set(cls: type[Class]) -> type[Class]:
    """Give a class a constructor of keywords, and leave equality and `repr` to scikit-learn."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


def _folder_or_hub_name(name: str, info: ValidationInfo) -> str:
    path = resolved(name, info)
    return path if os.path.isdir(path) else name


def _ascending(span: tuple[int, int]) -> tuple[int, int]:
    shortest, longest = span
    if shortest > longest:
        raise ValueError("the shortest length comes first")
    return span


def require_algorithm(algorithm: str | None, features: str) -> None:
    """Refuse an algorithm that belongs to other features. Those that have no algorithms ignore it."""
    choices = _ALGORITHMS.get(features)
    if algorithm and choices and algorithm not in choices:
        raise InputError(f"algorithm: {features} is {' or '.join(choices)}, not {algorithm}.")


Strength = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Strengths = Annotated[tuple[Strength, ...], Field(min_length=1)]
Sizes = Annotated[tuple[Positive, ...], Field(min_length=1)]
NgramLength = Annotated[int, Field(ge=1, le=20)]
Dropout = Annotated[float, Field(ge=0, lt=1)]
Value = Annotated[float, Field(allow_inf_nan=False)]
Encoder = Annotated[str, AfterValidator(_folder_or_hub_name)]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:(0|[1-9][0-9]?))?|mps)$")]
Features = Literal["words", "characters", "word2vec", "doc2vec", "sentences", "annotator"]
Weighting = Literal["tfidf", "counts", "binary"]

NEWS_COVARIATES: tuple[Covariate, ...] = ("source", "time_of_day", "stories", "novelty")


@parameter_set
class ModelParameters:
    """What every model takes."""

    seed: Annotated[int, Field(ge=0)] = 0
    """The seed of the fit, which is by default the study's."""
    class_weight: Literal["balanced"] | None = "balanced"
    """With `balanced`, each class counts alike in training; with null, each row does."""
    calibrate: bool = True
    """Whether the probabilities are calibrated on the validation rows."""


@parameter_set
class NgramParameters(ModelParameters):
    features: Literal["words", "characters"] = "words"
    """Whether n-grams are of the cleaned text's words, or of the readable text's characters."""
    ngrams: NgramLength | Annotated[tuple[NgramLength, NgramLength], AfterValidator(_ascending)] | None = None
    """The longest n-gram, or the shortest and the longest; by default 2 for words, and [4, 9] for characters."""
    max_features: Positive | None = 25_000
    """The most n-grams to keep, or null for all."""
    min_df: Positive = 2
    """The fewest training documents that an n-gram must occur in."""
    max_df: Share = 1.0
    """The largest share of the training documents that an n-gram may occur in."""
    weighting: Weighting = "tfidf"
    """How an n-gram's occurrences in a document become a number."""


@parameter_set
class PretrainedParameters(ModelParameters):
    """For a model that may use an encoder, word vectors or a word list that was made elsewhere."""

    knowledge_cutoff: date | None = None
    """The last day that the pretrained source can know of; without it, that is today."""


@parameter_set
class FrozenParameters(PretrainedParameters):
    """For a model that may ask a frozen Hugging Face model, or a server, about each text."""

    revision: str | None = None
    """A branch, tag or commit on the hub; for a server, any text, whose change has all texts asked again."""
    precision: Literal["auto", "float32"] = "auto"
    """With `auto`, a local model computes in bfloat16 on hardware that has it."""
    device: Device = "auto"
    """Where a local model runs; `auto` is a CUDA GPU if there is one."""
    masked: bool = False
    """Whether the name and ticker of a document's company are hidden from the model."""
    twin: bool = True
    """Whether test rows are also scored the other way, named or masked, so that the report can show the gap."""


@parameter_set
class WordVectorParameters(PretrainedParameters):
    dimensions: Positive = 150
    """The length of a word's or a document's vector."""
    window: Positive = 5
    """The words on each side that count as a word's context."""
    algorithm: Literal["cbow", "skipgram", "dbow", "dm"] | None = None
    """How vectors are learnt: `cbow` or `skipgram` for word2vec, and `dbow` or `dm` for doc2vec."""
    vector_epochs: Positive = 10
    """The passes over the texts in which vectors are learnt."""
    word_vectors: Location | None = None
    """A file of ready-made vectors, in word2vec's or GloVe's format."""


@parameter_set
class FeatureParameters(NgramParameters, WordVectorParameters, FrozenParameters):
    """For a model that takes dense features as well as n-grams."""

    features: Features = "words"  # type: ignore[assignment]  # wider than the choice that it inherits
    """What the model reads: n-grams, learnt vectors, a frozen encoder's embedding, or the annotator's."""
    class_tags: bool = False
    """Whether doc2vec also learns a vector for each class."""
    encoder: Encoder = "sentence-transformers/all-MiniLM-L6-v2"
    """For `features: sentences`, the encoder's name on huggingface.co, or its folder."""
    max_tokens: Positive = 512
    """For `features: sentences`, a longer text is cut off after this many tokens."""


@parameter_set
class LinearParameters(FeatureParameters):
    C: Strength | Strengths = (0.1, 1, 10)
    """The inverse strength of regularisation, or a list among which the validation rows choose."""


@parameter_set
class SvmParameters(LinearParameters):
    C: Strength | Strengths = (0.01, 0.1, 1)


@parameter_set
class NetworkParameters(ModelParameters):
    epochs: Positive = 7
    """The most passes over the training rows."""
    batch_size: Positive = 256
    """The rows in one step of the optimiser."""
    learning_rate: Strength = 0.001
    """Adam's learning rate."""
    patience: Positive | None = 3
    """The epochs without progress after which the best one is kept; null trains to the last and keeps that."""
    device: Device = "auto"
    """Where to train and predict: `cpu`, `cuda`, `cuda:N`, `mps`, or `auto` for a CUDA GPU if there is one."""
    precision: Literal["auto", "float32"] = "auto"
    """With `auto`, training multiplies in bfloat16 on hardware that has it; predictions are always in float32."""


@parameter_set
class LayerParameters(NetworkParameters):
    layers: Sizes = (800, 800, 400)
    """The width of each dense layer."""
    dropout: Dropout | Annotated[tuple[Dropout, ...], Field(min_length=1)] = 0.4
    """One rate for all layers, or a list of rates, after whose end there is no dropout."""
    compile: Literal["auto"] | bool = "auto"
    """Whether the rows are kept on the device and the steps compiled; with `auto`, they are for a long fit on a GPU."""


@parameter_set
class DenseParameters(LayerParameters, NgramParameters):
    pass


@parameter_set
class EmbeddingParameters(LayerParameters, WordVectorParameters):
    layers: Sizes = (256, 256, 256)
    epochs: Positive = 30
    vocabulary: Positive = 25_000
    """The most words that get an embedding."""
    max_tokens: Positive | None = None
    """How many of a text's last words are read; by default the 99th percentile of lengths, up to 1,000."""
    stem: Annotated[str, Field(pattern="^[a-z]{2}$")] | bool = False
    """Whether words are reduced to English stems, or the code of the language to stem them in."""


@parameter_set
class ConvolutionParameters(EmbeddingParameters):
    layers: Sizes = (256,)
    epochs: Positive = 9
    filters: Positive = 150
    """The number of filters of each width."""
    widths: Sizes = (3, 4, 5)
    """The widths of the first convolutions, in words."""
    refine_first: bool = False
    """Whether the embedding network is trained first, to refine the word vectors."""
