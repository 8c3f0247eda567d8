"""Judging a rerun without the later data by the study, or by a fresh run of it where training does not repeat."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from newsalpha.analysis.audit.comparison import TOLERANCE, Cut, first_difference, statements_of, up_to
from newsalpha.analysis.audit.noise import Denoiser, Predictions, largest_gaps, tolerances_for
from newsalpha.analysis.audit.results import Finding
from newsalpha.analysis.audit.variants import Variant
from newsalpha.engine.runner import Runner
from newsalpha.errors import InputError

MakeVariant = Callable[[], Variant]  # which empties the folder of the one before

_FURTHER_RUNS = 2  # after the first fresh one, to measure the noise


class _Comparison(NamedTuple):
    finding: Finding
    blames_a_prediction: bool = False


class Judge:
    """Compares reruns with a study. `unchanged` makes a rerun on the study's own inputs."""

    def __init__(self, study: Runner, unchanged: MakeVariant) -> None:
        self._unchanged = unchanged
        self._statements = statements_of(study)
        self._predictions = Predictions.of(study) if study.has("predictions") else None
        self._tolerances = tolerances_for([self._predictions]) if self._predictions else None
        self._has_retrained = False

    def findings(self, check: str, altered: MakeVariant, cut: Cut) -> Iterator[Finding]:
        """Check that a rerun says the same up to the cut. Before a prediction is blamed, training must repeat."""
        try:
            comparison = self._compare(check, altered(), cut)
            if comparison.blames_a_prediction and not self._has_retrained and (note := self._retrain()):
                yield note
                comparison = self._compare(check, altered(), cut)
            yield comparison.finding
        except InputError as error:
            detail = f"the study has results for that day, but could not have been run then: {error}"
            yield Finding(check, "failed", detail)

    def _compare(self, check: str, variant: Variant, cut: Cut) -> _Comparison:
        if self._predictions and self._tolerances is not None:
            denoiser = Denoiser(self._predictions, Predictions.of(variant.train()), self._tolerances)
            if not denoiser.changes_nothing:
                variant.alter("predictions", denoiser)
        rerun = up_to(statements_of(variant.trade()), cut)
        counts = []
        for kind, rows in up_to(self._statements, cut).items():
            if fault := first_difference(kind, rows, rerun[kind]):
                return _Comparison(Finding(check, "failed", fault), blames_a_prediction=kind == "prediction")
            counts.append(f"{len(rows):,} {kind}s")
        is_noisy = self._tolerances is not None and (self._tolerances > TOLERANCE).any(axis=None)
        allowance = ", but for the noise of training" if is_noisy else ""
        return _Comparison(Finding(check, "passed", f"{', '.join(counts)} up to then are unchanged{allowance}."))

    def _retrain(self) -> Finding | None:
        """Run the study afresh. If that moves its predictions, judge by the fresh run from here on, and say so."""
        assert self._predictions
        self._has_retrained = True
        fresh = self._unchanged().train()
        runs = [Predictions.of(fresh)]
        gaps = largest_gaps([self._predictions, *runs]).max(axis=1)
        if gaps.max() <= TOLERANCE:
            return None
        self._statements = statements_of(fresh.trade())
        self._predictions = runs[0]
        runs += [Predictions.of(self._unchanged().train()) for _ in range(_FURTHER_RUNS)]
        self._tolerances = tolerances_for(runs)
        detail = (
            f"on the same inputs, {gaps.idxmax()} predicts up to {gaps.max():.2g} away from the study. So reruns are "
            f"compared with a fresh run, and a leak that moves no score by {self._tolerances.score.max():.2g} may pass."
        )
        return Finding("Training does not repeat", "note", detail)
