"""The models on the test period: accuracy, calibration, learning curves and the leaderboard."""

from collections.abc import Callable
from itertools import cycle

from newsalpha.analysis.report.calibration import Calibration, Precision
from newsalpha.analysis.report.evaluation import Classification
from newsalpha.analysis.report.page.plots import (
    BLUE,
    CLASS_COLOURS,
    GREY,
    LIGHT_GREY,
    PALETTE,
    Axis,
    Figure,
    NamedFigures,
    Trace,
    Values,
    figure,
    line,
    percent_axis,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.page.wording import title_of
from newsalpha.analysis.report.summary import Summary
from newsalpha.models.training.facts import ModelFit

_LOSS = Axis("Log loss", exact=".3f")
_EPOCHS = Axis("Epoch", exact="d").having(tick0=1)
_MOST_EPOCH_TICKS = 10


def _figures(summary: Summary) -> NamedFigures:
    assert summary.news
    classification = summary.evaluation.classification
    if not isinstance(classification, Classification):
        return
    if classification.precision_by_share:
        yield "precision", _precision(classification.precision_by_share)
    yield "calibration", _calibration(classification.calibration)
    yield from _learning_curves({title_of(name, "model"): fit for name, fit in summary.news.folds[-1].models.items()})


def _precision(rows: list[Precision]) -> Figure:
    traces = [
        line("The model", [row.share for row in rows], [row.precision for row in rows], BLUE),
        line("Chance", None, [row.chance for row in rows], GREY, dash="dot"),
    ]
    x = percent_axis("Share acted on, largest scores first")
    return figure("Precision of up and down calls", traces, x, percent_axis("Calls that were right"))


def _calibration(calibration: Calibration) -> Figure:
    traces = [
        line(title_of(name), [one.said for one in bins], [one.happened for one in bins], CLASS_COLOURS[name])
        for name, bins in calibration.reliability.items()
    ]
    traces.append(line("Perfect", [0, 1], [0, 1], LIGHT_GREY, dash="dot"))
    return figure("Calibration", traces, percent_axis("Probability given"), percent_axis("Share that came true"))


def _learning_curves(fits: dict[str, ModelFit]) -> NamedFigures:
    """Show the loss and the accuracy by epoch for networks, and the loss by C for models that tried several."""
    longest = max(len(fit.epoch_losses) for fit in fits.values())
    epochs = _EPOCHS.having(dtick=1 + longest // _MOST_EPOCH_TICKS)
    if losses := _by_epoch(fits, lambda fit: (fit.epoch_losses, fit.training_losses)):
        yield "loss_by_epoch", figure("Loss by epoch", losses, epochs, _LOSS)
    if accuracies := _by_epoch(fits, lambda fit: (fit.epoch_accuracies, fit.training_accuracies)):
        yield "accuracy_by_epoch", figure("Accuracy by epoch", accuracies, epochs, percent_axis("Accuracy"))
    by_strength = [
        line(title, [strength for strength, _ in fit.losses_by_C], [loss for _, loss in fit.losses_by_C], colour)
        for (title, fit), colour in zip(fits.items(), cycle(PALETTE))
        if len(fit.losses_by_C) > 1
    ]
    if by_strength:
        x = Axis("C, the closeness of fit", exact="~g").having(type="log", dtick=1)
        yield "loss_by_strength", figure("Validation loss by regularisation", by_strength, x, _LOSS)


def _by_epoch(fits: dict[str, ModelFit], curves_of: Callable[[ModelFit], tuple[Values, Values]]) -> list[Trace]:
    traces = []
    for (title, fit), colour in zip(fits.items(), cycle(PALETTE)):
        validation, training = curves_of(fit)
        if validation:
            epochs = list(range(1, len(validation) + 1))
            traces.append(line(f"{title}, validation", epochs, validation, colour))
            traces.append(line(f"{title}, training", epochs, training, colour, dash="dot"))
    return traces


SECTION = Section(title="Model", position=60, is_in=lambda summary: summary.news is not None, figures=_figures)
