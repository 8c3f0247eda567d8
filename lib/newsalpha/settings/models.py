"""The shape of an entry under `models`. Which models exist, and what they take, is for models/catalogue.py to say."""

from collections.abc import Iterator, Sized
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from newsalpha.settings.types import Amount, Measure, Positive, Section, listed

Covariate = Literal["returns", "volatility", "source", "time_of_day", "stories", "novelty"]

# A parameter with one of these names holds the path of an input, whichever model takes it.
FILE_PARAMETERS = ("word_vectors", "word_list")
_KEYS_OF_A_FIT = {"grid", "labelings", "folds", "baseline", "threshold", "covariates", "per_sector", "seeds"}


def _is_empty(value: Sized) -> bool:
    return len(value) == 0


class ModelSpec(Section):
    """An entry under `models`. Its keys other than these are the model's own parameters."""

    name: str
    """A built-in model, or one that you have registered."""
    label: Annotated[str, Field(pattern=r"^[\w.-]+$")] | None = None
    """What tables and the report call this entry, where the same model is listed twice."""
    parameters: dict[str, Any] = {}
    """The model's own parameters, which may also stand directly in the entry."""
    grid: dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]] = {}
    """A list of values for each parameter to search, inside the training rows."""
    labelings: bool = False
    """Whether the search also tries `plain`, `market` and `jensen` labels at each of `labels.thresholds`."""
    folds: Annotated[int, Field(ge=2, le=50)] = 5
    """The folds of a search, each of which is tested after all the training sessions before it."""
    baseline: Measure | None = None
    """The measure of abnormal return to train on, in place of the study's."""
    threshold: Amount | None = None
    """The labels' threshold to train on, in place of the study's."""
    covariates: Annotated[tuple[Covariate, ...], BeforeValidator(listed)] = ()
    """What the model sees beside the text."""
    per_sector: bool = False
    """Whether to fit a model for each sector with 200 training rows, and one of all rows for the rest."""
    seeds: Positive = 1
    """The number of fits with different seeds to average."""
    of: tuple["ModelSpec", ...] = ()
    """For `average`: the entries whose probabilities are averaged."""
    inputs: Annotated[tuple["ModelSpec", ...], BeforeValidator(listed)] = Field(default=(), exclude_if=_is_empty)
    """For `stack`: entries of `pretrained` or `llm`, whose scores become predictors of it."""
    vintages: dict[date, str] = Field(default={}, exclude_if=_is_empty)
    """Versions of a pretrained model by their knowledge cut-offs; each fold takes the newest from before its test."""
    identity: str | None = None
    """A digest of an estimator of your own, which newsalpha fills in so that a change to it trains again."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        """Take a bare name for an entry, and gather the model's own keys under `parameters`."""
        if isinstance(given, str):
            return {"name": given}
        if not isinstance(given, dict) or "name" not in given:
            return super().expand(given)
        nested = given.get("parameters", {})
        if not isinstance(nested, dict):
            raise ValueError("`parameters` holds keys and values")
        entry = {key: value for key, value in given.items() if key in cls.model_fields}
        beside = {key: value for key, value in given.items() if key not in cls.model_fields}
        return entry | {"parameters": beside | nested}

    @model_validator(mode="after")
    def _members_are_plain(self) -> Self:
        for member in self.of:
            has_own_labels = member.baseline is not None or member.threshold is not None
            if member.searches or has_own_labels:
                raise ValueError("the members of an average share its labels and take no grid")
        for member in self.inputs:
            if unused := member.model_dump(include=_KEYS_OF_A_FIT, exclude_defaults=True):
                raise ValueError(f"an input is used as it is, and takes no `{min(unused)}`")
        return self

    @property
    def members(self) -> tuple["ModelSpec", ...]:
        """The entries that this one is made of."""
        return (*self.of, *self.inputs)

    @property
    def weights_key(self) -> str:
        """The parameter that names a Hugging Face model."""
        return "model" if self.name == "llm" else "encoder"

    @property
    def title(self) -> str:
        """What tables, files and the report call this entry."""
        return self.label or self.name

    @property
    def searches(self) -> bool:
        """Whether cross-validation has to choose among settings or labelings."""
        return bool(self.grid or self.labelings)

    def files(self) -> Iterator[str]:
        """Yield the path of every input that the parameters or the grid name."""
        for key in FILE_PARAMETERS:
            yield from self._values_of(key)
        if not self.parameters.get("server"):
            names = (*self._values_of(self.weights_key), *self.vintages.values())
            yield from (name for name in names if name.startswith("/"))  # the others are on the hub

    def _values_of(self, key: str) -> list[str]:
        return list(filter(None, (self.parameters.get(key), *self.grid.get(key, ()))))
