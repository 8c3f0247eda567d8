"""Trying a study's pretrained and prompted models for `check`, and counting what a run will ask of them."""

from collections.abc import Iterator

from newsalpha.engine.runner import Runner
from newsalpha.models.entries import blaming, parameter_choices, with_members
from newsalpha.models.kind import built_in_kind
from newsalpha.settings import Settings
from newsalpha.tools.setup.wording import labelled


def try_models(settings: Settings) -> Iterator[str]:
    """Load each local model, and make one call to each server. No news is sent."""
    for place, spec in with_members(settings.models):
        kind = built_in_kind(spec.name)
        if kind and kind.needs_no_training:
            with blaming(place):
                for choice in parameter_choices(spec):
                    [reading] = kind.estimator_class()(**choice).readings()
                    yield labelled(spec.name, f"{reading.question.model_name}: {reading.question.try_out()}")


def count_calls(study: Runner) -> Iterator[str]:
    """Say what a run would ask of prompted models, and refuse one that is over its budget.

    Only the documents can tell, so this brings the stages before training up to date.
    """
    settings = study.settings
    if not any(spec.name == "llm" for _, spec in with_members(settings.models)):
        return
    # Imported here, since no other check needs scikit-learn.
    from newsalpha.models.language.answers import Answers
    from newsalpha.models.training.asking import estimates
    from newsalpha.models.training.protocol import Protocol
    from newsalpha.models.training.stage import hand_off

    study.run_until("features")
    plans = Protocol(hand_off(study), study.sessions(), settings).plans()
    for question, estimate in estimates(plans, Answers(study.answers_folder)):
        needed = estimate.needed
        yield labelled(
            "calls",
            f"{question.model_name}: {needed.calls:,} to make, of about {needed.tokens:,} tokens; "
            f"{estimate.kept:,} answers are kept from earlier runs",
        )
