"""How often a slice finds a planted signal, and how often it finds one that is not there, in synthetic worlds.

    python -m tests.benchmarks.slice_errors [SEEDS]

A false find is one in any other group of the slice, and should come in at most 5% of the worlds. So should a cumulative
effect whose interval excludes zero.
"""

import sys

import numpy as np

from tests.analysis.slices.worlds import WORLDS, effect_on_noise

DAYS = [1, 5, 20, 60]


def main(seeds=1000):
    print("| world | IC finds it | IC finds another | spread finds it | spread finds another |\n|---|---|---|---|---|")
    for name, world in WORLDS.items():
        shares = np.mean([world.outcome(seed) for seed in range(1000, 1000 + seeds)], axis=0)
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)
    print(f"\n| sessions | a false cumulative effect by day {' | '.join(map(str, DAYS))} |\n|---|---|---|---|---|")
    for days in (120, 400):
        effects = (effect_on_noise(seed, days).loc[DAYS] for seed in range(1000, 1000 + seeds))
        shares = np.mean([effect.from_entry_low * effect.from_entry_high > 0 for effect in effects], axis=0)
        print(f"| {days} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
