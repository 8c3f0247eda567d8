"""Settings of models that are each valid, but not together. The study file alone shows these."""

from newsalpha.corpus.text.stems import stemmer
from newsalpha.errors import InputError
from newsalpha.models.entries import blaming, parameter_choices, with_members
from newsalpha.models.kind import built_in_kind
from newsalpha.models.kinds.llm import LlmParameters
from newsalpha.models.parameters import (
    NEWS_COVARIATES,
    EmbeddingParameters,
    FeatureParameters,
    ModelParameters,
    require_algorithm,
)
from newsalpha.settings import ModelSpec, Settings

_SEED_LIMIT = 1 << 32  # of scikit-learn and gensim
_FACTOR_MEASURES = ("ff3", "ff5")


def refuse_conflicts(settings: Settings) -> None:
    """Raise InputError for the first entry under `models` that could not be fitted in this study."""
    if settings.text.stem:
        stemmer(settings.text.language)
    for place, spec in with_members(settings.models):
        with blaming(place):
            _check_entry(spec, settings)
            if kind := built_in_kind(spec.name):
                for choice in parameter_choices(spec):
                    parameters = kind.parameters(**{"seed": settings.seed, **choice})
                    _check_parameters(parameters, spec, settings)


def _check_entry(spec: ModelSpec, settings: Settings) -> None:
    # The default covariates take novelty if the study has it, and do without otherwise.
    if "novelty" in spec.covariates and spec.covariates != NEWS_COVARIATES and not settings.novelty:
        raise InputError("the covariate `novelty` needs `novelty: true` in the study")
    if spec.baseline in _FACTOR_MEASURES and (not settings.factors or settings.entry == "open"):
        raise InputError(f"baseline: {spec.baseline} needs Ken French's daily file as `factors`, and `entry: close`")


def _check_parameters(parameters: ModelParameters, spec: ModelSpec, settings: Settings) -> None:
    if parameters.seed + _copies(spec) > _SEED_LIMIT:
        raise InputError(f"seed: the seeds of all fits must be less than {_SEED_LIMIT:,}.")
    if isinstance(parameters, EmbeddingParameters):
        require_algorithm(parameters.algorithm, "word2vec")
        if parameters.stem:
            stemmer(settings.text.language if parameters.stem is True else parameters.stem, key="stem")
    if isinstance(parameters, FeatureParameters):
        require_algorithm(parameters.algorithm, parameters.features)
        has_embedding = settings.annotator is not None and "embedding" in settings.annotator.outputs
        if parameters.features == "annotator" and not has_embedding:
            raise InputError("features: annotator needs an `annotator` with an `embedding` among its `outputs`.")
        if parameters.features != "sentences" and (spec.vintages or parameters.masked):
            raise InputError("`vintages` and `masked` are for an encoder, so they need `features: sentences`.")
    if isinstance(parameters, LlmParameters) and parameters.server:
        _check_server(parameters.server, spec)


def _check_server(server: str, spec: ModelSpec) -> None:
    if "@" in server or "?" in server:
        raise InputError("server: keep the key out of the address, and set NEWSALPHA_LLM_KEY instead.")
    if not (spec.vintages or "model" in spec.parameters or "model" in spec.grid):
        raise InputError("a `server` needs `model`, the name that it knows the model by.")


def _copies(spec: ModelSpec) -> int:
    """Count the consecutive seeds that an entry uses, with its members'."""
    return spec.seeds + max((_copies(member) - 1 for member in spec.of), default=0)
