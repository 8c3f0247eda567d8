"""Every key of a study file. Nothing here imports a model, so a study file loads fast."""

from newsalpha.settings.inputs import MembershipSource, NewsSource, PriceSource, Source, SymbolSource, TickSource
from newsalpha.settings.models import ModelSpec
from newsalpha.settings.study import Annotator, Backtest, Documents, Labels, Novelty, Settings, Split, Text

__all__ = [
    "Annotator",
    "Backtest",
    "Documents",
    "Labels",
    "MembershipSource",
    "ModelSpec",
    "NewsSource",
    "Novelty",
    "PriceSource",
    "Settings",
    "Source",
    "Split",
    "SymbolSource",
    "Text",
    "TickSource",
]
