"""All that a run will ask of pretrained models, planned before any fit, so that it is counted and spread as a whole."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from newsalpha.models.building import make_model
from newsalpha.models.corpus import Corpus
from newsalpha.models.entries import grid_points
from newsalpha.models.language.answers import Answers, Estimate
from newsalpha.models.language.question import Budget, Question, Usage
from newsalpha.models.reading import Reading
from newsalpha.models.training.split import Fold
from newsalpha.settings import ModelSpec


class Task(NamedTuple):
    """One entry on one fold."""

    spec: ModelSpec  # at the fold's vintage
    fold: Fold


class _Way(NamedTuple):
    """What tells one way of reading from the others, in any fold."""

    entry: str
    grid_point: int
    reading: int
    question: str
    is_twin: bool


class _Use(NamedTuple):
    reading: Reading
    corpus: Corpus


@dataclass(frozen=True)
class Plan:
    """The documents that are put to one question, in all the ways in which they are shown to it."""

    uses: list[_Use]

    @property
    def question(self) -> Question:
        return self.uses[0].reading.question

    def batches(self) -> Iterator[list[str]]:
        for reading, corpus in self.uses:
            yield from reading.texts(corpus)


def plans_for(tasks: Iterable[Task], corpus: Corpus) -> list[Plan]:
    """List the distinct questions of these fits. A row that several folds read in the same way is listed once."""
    readings: dict[_Way, Reading] = {}
    rows: dict[_Way, np.ndarray] = defaultdict(lambda: np.zeros(len(corpus), bool))
    for spec, fold in tasks:
        for point_number, point in enumerate(grid_points(spec.grid)):
            for number, reading in enumerate(make_model(spec, grid_point=point).readings()):
                for is_twin, wanted in _rows_read(reading, spec, fold):
                    way = _Way(spec.title, point_number, number, reading.question.digest, is_twin)
                    readings[way] = reading
                    rows[way][wanted] = True

    uses = defaultdict(list)
    for way, reading in readings.items():
        uses[way.question].append(_Use(reading, replace(corpus.take(rows[way]), is_twin=way.is_twin)))
    return [Plan(of_question) for of_question in uses.values()]


def _rows_read(reading: Reading, spec: ModelSpec, fold: Fold) -> Iterator[tuple[bool, np.ndarray]]:
    """Yield the rows that a fit reads, and whether it reads their twins. Of a grid, only the best is tested."""
    if reading.reads_training_rows or spec.searches:
        yield False, fold.train
    if not spec.grid:
        yield False, fold.predicted
        if reading.has_twin:
            yield True, fold.test


def estimates(plans: Iterable[Plan], answers: Answers) -> Iterator[tuple[Question, Estimate]]:
    """Count what each plan will take, and raise InputError after the one that passes its model's budget."""
    needed: dict[str, Usage] = defaultdict(Usage)
    for plan in plans:
        estimate = answers.estimate(plan.question, plan.batches)
        yield plan.question, estimate
        needed[plan.question.model_name] += estimate.needed
        answers.require_affordable(plan.question, needed[plan.question.model_name])


def ask_ahead(plans: list[Plan], answers: Answers) -> None:
    """Fill the answers table. No call is made unless all fit into their budgets."""
    with_a_budget = (plan for plan in plans if plan.question.budget != Budget())
    list(estimates(with_a_budget, answers))
    for plan in plans:
        answers.fill(plan.question, plan.batches, min(use.reading.max_failed_share for use in plan.uses))
