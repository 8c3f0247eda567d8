"""Three months of the Reuters headlines, scored a day at a time and then monitored.

    python -m tests.benchmarks.live_replay

The model is fitted as of the evening before, and each day is scored as of its cut-off.
"""

import tempfile
import time

import numpy as np
import pandas as pd

from newsalpha import Study
from tests.helpers import ROOT, sessions_between

STUDY = ROOT / "conf" / "reuters-headlines.yaml"
DAYS = sessions_between("2010-11-01", "2011-01-31")  # with Thanksgiving's half day, and the turn of the year


def just_before_cutoff(study, day):
    sessions = study.sessions()
    cutoff = study.settings.cutoffs(sessions)[sessions.number_of(np.datetime64(day))]
    return pd.Timestamp(cutoff - 1, unit="us", tz="UTC").isoformat()


def replay(folder, path=STUDY, **overrides):
    """Return the study as it stands afterwards, what its monitor found, and the CPU seconds of each day's scoring."""
    trained = Study.load(path, folder, overrides | {"as_of": "2010-10-29T22:00:00Z"}).run("train")
    seconds = []
    for day in DAYS:
        start = time.process_time()
        Study.load(path, folder, overrides | {"as_of": just_before_cutoff(trained, day)}).score(to=f"{folder}/targets")
        seconds.append(time.process_time() - start)
    study = Study.load(path, folder, overrides | {"as_of": "2011-02-02T00:00:00Z"})
    return study, study.monitor(), seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        _, found, seconds = replay(scratch)
    print(f"{found['sessions_compared']} sessions, each scored in {np.median(seconds):.2f} CPU s. {found['verdict']}")
    print("Differences:", {total["cause"]: total["differences"] for total in found["causes"]})
    gap = np.subtract(found["returns"]["record"], found["returns"]["backtest"])
    print(f"Sessions whose return differs: {(np.abs(gap) > 1e-12).sum()}, by {1e4 * gap.sum():+.1f} bps in all")
    for check in found["checks"]:
        print(f"{check['name']:14}{check['outcome']:10}{check['detail']}")
