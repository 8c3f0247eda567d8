"""The keys of settings and of models as the code declares them, each with the sentence that stands under it."""

import ast
import dataclasses
import inspect
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from pydantic import BaseModel


class Key(NamedTuple):
    name: str
    owner: type  # the class that declares it, which may be a base of the one that was asked about
    sentence: str | None


def keys_of(cls):
    """List the keys of a section of settings, or of a model's parameters."""
    is_section = issubclass(cls, BaseModel)
    names = cls.model_fields if is_section else [field.name for field in dataclasses.fields(cls)]
    keys = []
    for name in names:
        owners = [base for base in cls.__mro__ if name in inspect.get_annotations(base)]
        # A class that only changes a default need not repeat the sentence.
        sentences = (_sentences(owner).get(name) for owner in owners)
        keys.append(Key(name, owners[0], next(filter(None, sentences), None)))
    return keys


@cache
def _sentences(cls):
    [definition] = ast.parse(inspect.getsource(cls)).body
    return {
        field.target.id: " ".join(below.value.value.split())
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }
