"""From a news archive to a backtest, with nothing from the future in it."""

from typing import TYPE_CHECKING, Any

from newsalpha.errors import InputError

if TYPE_CHECKING:
    from newsalpha.settings.models import register_model
    from newsalpha.study import Study

__version__ = "0.1.0"
__all__ = ["InputError", "Study", "__version__", "register_model"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that executors and `--help` do not pay for it.
    if name == "Study":
        from newsalpha.study import Study

        return Study
    if name == "register_model":
        from newsalpha.settings.models import register_model

        return register_model
    raise AttributeError(f"module 'newsalpha' has no attribute {name!r}")
