"""The one error that a user can mend."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A fault in the study file, the data or the set-up. The message names the file, the place and the cause."""


def did_you_mean(given: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or all of them when none is close."""
    names = list(known)
    closest = difflib.get_close_matches(given, names, n=1) or [n for n in names if given in n or n in given][:1]
    return f"Did you mean '{closest[0]}'?" if closest else f"Choose from: {', '.join(names)}."
