"""Choosing, for a fold, the version of a pretrained model that cannot know of its test block."""

from datetime import date

from newsalpha.settings import ModelSpec


def at_vintage(spec: ModelSpec, test_start: date) -> ModelSpec:
    """Give an entry and its members the newest vintage that ends before a day, or the oldest if none does."""
    changes: dict[str, object] = {
        "of": tuple(at_vintage(member, test_start) for member in spec.of),
        "inputs": tuple(at_vintage(member, test_start) for member in spec.inputs),
    }
    if spec.vintages:
        cutoff = max((day for day in spec.vintages if day < test_start), default=min(spec.vintages))
        changes |= {"parameters": spec.parameters | vintage_parameters(spec, cutoff), "vintages": {}}
    return spec.model_copy(update=changes)


def vintage_parameters(spec: ModelSpec, cutoff: date) -> dict[str, object]:
    """Return the parameters that one of an entry's vintages stands for."""
    return {spec.weights_key: spec.vintages[cutoff], "knowledge_cutoff": cutoff}
