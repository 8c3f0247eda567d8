"""What a built-in model declares about itself, and the registry of those declarations."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pkgutil import resolve_name

from newsalpha.core.registry import Registry
from newsalpha.errors import InputError

_EXTRA_OF_LIBRARY = {
    "torch": "torch",
    "transformers": "torch",
    "tokenizers": "torch",
    "openai": "llm",
    "gensim": "vectors",
}


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A model that study files can name. Each module of `newsalpha.models.kinds` holds one, as `KIND`."""

    # The class itself, or "module:Class", which spares a study that is only loaded the import of scikit-learn.
    estimator: type | str
    parameters: type  # the dataclass from which the estimator has its constructor
    preset: Mapping[str, object] = field(default_factory=dict)  # keys of the entry, which the study file may override
    refits_yearly: bool = False  # in a study with `test_from` and without `refit_sessions`
    fits_in_threads: bool = False  # a fit uses one core and no shared random generator, so several can run at once
    needs_no_training: bool = False  # its score can then be an input of another model
    takes_inputs: bool = False

    @property
    def class_name(self) -> str:
        """What saved models call the estimator."""
        if isinstance(self.estimator, str):
            return self.estimator.partition(":")[2]
        return self.estimator.__name__

    @property
    def takes_members(self) -> bool:
        """Whether the model is made of those that its entry lists under `of`."""
        return "of" in self.preset

    def estimator_class(self) -> type:
        """Return the estimator's class, importing it if need be."""
        if isinstance(self.estimator, str):
            return import_class(self.estimator)
        return self.estimator


KINDS: Registry[Kind] = Registry(noun="model", package="newsalpha.models.kinds", attribute="KIND")


def built_in_kind(name: str) -> Kind | None:
    """Return the declaration of the built-in model of this name, or None for any other name."""
    return KINDS.get(name) if name in KINDS.names() else None


def import_class(reference: str) -> type:
    """Import a class that is given as "module:Class"."""
    with explaining_missing_library(needed_by=reference.partition(":")[2]):
        found: type = resolve_name(reference)
    return found


@contextmanager
def explaining_missing_library(needed_by: str) -> Iterator[None]:
    """Turn a failed import of the optional libraries into advice on how to install them."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _EXTRA_OF_LIBRARY:
            raise
        extra = _EXTRA_OF_LIBRARY[error.name]
        raise InputError(
            f"{needed_by} needs {error.name}. Install it with: pip install '.[{extra}]' in newsalpha's folder."
        ) from None
