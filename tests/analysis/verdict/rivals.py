"""Synthetic markets in which the study's model meets a vendor's signal, and the truth about what each adds."""

import numpy as np
import pandas as pd

from tests.analysis.verdict.markets import TOMORROW, Market

EFFECT = 0.25  # in daily deviations, for each unit of tone


def _vendor_copies_the_truth(market, tones):
    """The text holds the tone, and the vendor knows it exactly, on a scale of its own."""
    market.tell(tones, TOMORROW)
    market.move(EFFECT * tones, later=1)
    return 50 + 30 * tones + market.rng.normal(0, 0.01, market.count)


def _vendor_is_noise(market, tones):
    market.tell(tones, TOMORROW)
    market.move(EFFECT * tones, later=1)
    return market.rng.normal(size=market.count)


def _text_is_noise(market, tones):
    market.tell(market.tones(), TOMORROW)
    market.move(EFFECT * tones, later=1)
    return tones


def _each_knows_its_own(market, tones):
    own = market.tones()
    market.tell(tones, TOMORROW)
    market.move(EFFECT * (tones + own), later=1)
    return own


def _vendor_has_the_tone_with_wild_sizes(market, tones):
    """A straight line through the vendor's score explains little of the text's, so the text would seem to add."""
    market.tell(tones, TOMORROW)
    market.move(EFFECT * tones, later=1)
    return tones * market.rng.lognormal(0, 1.2, market.count)


def _both_are_noise(market, tones):
    market.tell(tones, TOMORROW)
    return tones + market.rng.normal(size=market.count)


# Whether the model adds, and whether the signal does. None where either answer is right.
RIVALS = {
    "the vendor knows what the text says": (_vendor_copies_the_truth, False, None),
    "the vendor is noise": (_vendor_is_noise, True, False),
    "the text is noise": (_text_is_noise, False, True),
    "each knows its own part": (_each_knows_its_own, True, True),
    "the vendor has the tone, in wild sizes": (_vendor_has_the_tone_with_wild_sizes, False, False),
    "both are noise": (_both_are_noise, False, False),
}


def rival_study(name, seed, folder, **size):
    market = Market([seed, *name.encode()], **size)
    scores = RIVALS[name][0](market, market.tones())
    times = market.days[market.day] + np.timedelta64(13, "h")
    signals = pd.DataFrame({"time": times, "symbol": market.symbols[market.stock], "score": scores})
    return market.study(folder, signals={"path": signals, "timezone": "America/New_York"})
