"""The models on the test period: accuracy, calibration, learning curves and the leaderboard."""

from itertools import cycle

from newsalpha.analysis.report.calibration import Calibration, Precision
from newsalpha.analysis.report.evaluation import Classification
from newsalpha.analysis.report.page.plots import (
    BLUE,
    CLASS_COLOURS,
    FINE_PERCENT,
    GREY,
    LIGHT_GREY,
    PALETTE,
    PERCENT,
    Figure,
    NamedFigures,
    figure,
    line,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.summary import Summary
from newsalpha.models.training.facts import ModelFit


def _figures(summary: Summary) -> NamedFigures:
    assert summary.news
    classification = summary.evaluation.classification
    if not isinstance(classification, Classification):
        return
    if classification.precision_by_share:
        yield "precision", _precision(classification.precision_by_share)
    yield "calibration", _calibration(classification.calibration)
    yield from _learning_curves(summary.news.folds[-1].models)


def _precision(rows: list[Precision]) -> Figure:
    traces = [
        line("model", [row.share for row in rows], [row.precision for row in rows], BLUE),
        line("chance", None, [row.chance for row in rows], GREY, dash="dot"),
    ]
    axis = PERCENT | {"title": "share acted on, largest scores first"}
    return figure("Precision of up and down calls", traces, x=axis, y=FINE_PERCENT)


def _calibration(calibration: Calibration) -> Figure:
    traces = [
        line(name, [one.said for one in bins], [one.happened for one in bins], CLASS_COLOURS[name])
        for name, bins in calibration.reliability.items()
    ]
    diagonal = line("", [0, 1], [0, 1], LIGHT_GREY, dash="dot") | {"mode": "lines", "showlegend": False}
    return figure(
        "Calibration",
        [*traces, diagonal],
        x=PERCENT | {"title": "probability given"},
        y=PERCENT | {"title": "share that came true"},
    )


def _learning_curves(fits: dict[str, ModelFit]) -> NamedFigures:
    """Show the loss by epoch for networks, and by C for models that tried several."""
    by_epoch = []
    by_strength = []
    for (title, fit), colour in zip(fits.items(), cycle(PALETTE)):
        if fit.epoch_losses:
            epochs = list(range(1, len(fit.epoch_losses) + 1))
            by_epoch.append(line(title, epochs, fit.epoch_losses, colour))
            by_epoch.append(line(f"{title}, training", epochs, fit.training_losses, colour, dash="dot"))
        if len(fit.losses_by_C) > 1:
            strengths, losses = zip(*fit.losses_by_C, strict=True)
            by_strength.append(line(title, strengths, losses, colour))
    if by_epoch:
        yield "loss_by_epoch", figure("Learning curves: validation and training loss", by_epoch, x={"title": "epoch"})
    if by_strength:
        axis = {"title": "C: a larger one fits the training rows more closely", "type": "log", "dtick": 1}
        yield "loss_by_strength", figure("Learning curves: validation loss", by_strength, x=axis, showlegend=True)


SECTION = Section(title="Model", position=60, is_in=lambda summary: summary.news is not None, figures=_figures)
