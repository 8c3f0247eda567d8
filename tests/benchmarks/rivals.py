"""How often the report says that the model adds to a vendor's signal, and the reverse, in synthetic markets.

python -m tests.benchmarks.rivals [SEEDS] [FIRST_SEED]
"""

import sys
import tempfile
from pathlib import Path

from tests.analysis.verdict.rivals import RIVALS, rival_study


def main(count=50, first=1000):
    print("| market | the model adds | is said to | the signal adds | is said to |\n|---|---|---|---|---|")
    for name, (_, model_adds, signal_adds) in RIVALS.items():
        found = []
        for seed in range(int(first), int(first) + int(count)):
            with tempfile.TemporaryDirectory() as folder:
                found.append(rival_study(name, seed, Path(folder)).run().summary()["rival"])
        of_model, of_signal = (sum(rival[key] for rival in found) for key in ("model_adds", "signal_adds"))
        print(f"| {name} | {model_adds} | {of_model} of {count} | {signal_adds} | {of_signal} of {count} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
