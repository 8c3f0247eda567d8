"""The few settings that the report's figures and notes depend on, read from those that a summary lists."""

from collections.abc import Mapping

import msgspec


class RuleChoices(msgspec.Struct, frozen=True):
    share: float | None
    min_confidence: float | None
    hold: int
    max_positions: int
    side: str


class LabelChoices(msgspec.Struct, frozen=True):
    baseline: str
    threshold: float


class AnnotatorChoices(msgspec.Struct, frozen=True):
    pipeline: str | None = None


class Choices(msgspec.Struct, frozen=True):
    backtest: RuleChoices
    entry: str = "close"  # a manifest leaves the default out
    labels: LabelChoices | None = None
    annotator: AnnotatorChoices | None = None

    @classmethod
    def among(cls, settings: Mapping[str, object]) -> "Choices":
        return msgspec.convert(settings, cls)
