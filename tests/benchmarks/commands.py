"""Each command as a new process, and each Python call in a warm one, on a synthetic study of 61 months.

    python -m tests.benchmarks.commands [ITEMS] [--folder DIR]
    python -m tests.benchmarks.commands --kept DIR/74382002

The last month comes after the first run, and after a day of it has been scored. `--kept` takes a study that
`scale --folder DIR` has left, and times what needs no raw files.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd

import newsalpha
from newsalpha.tools.synth.write import write_synthetic
from tests.helpers import BIN, archive_text, put

ALARM = 4  # the exit code of `monitor` when it raises one


def command(title, *arguments, codes=(0,)):
    started = time.perf_counter()
    done = subprocess.run([BIN / "newsalpha", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode in codes, done.stderr
    stages = [words for words in map(str.split, done.stderr.splitlines()) if words[2:3] == ["s"]]
    print(
        f"{title:<34}{time.perf_counter() - started:7.2f} s  {', '.join(' '.join(words[:2]) for words in stages)}",
        flush=True,
    )


def call(title, function):
    function()
    started = time.perf_counter()
    function()
    print(f"{title:<34}{time.perf_counter() - started:7.2f} s", flush=True)


def time_calls(study, best, scratch):
    call("summary()", study.summary)
    call("table('labels')", lambda: study.table("labels"))
    call("model().predict_proba(one text)", lambda: study.model().predict_proba(["raised outlook"]))
    call("score()", study.score)
    call("explain()", lambda: study.explain(best["company"], best["entered_on"]))
    call("by('hours')", lambda: study.by("hours"))
    call("decay()", study.decay)
    call("monitor()", lambda: study.monitor(scratch / "targets"))
    call("plot.equity()", lambda: study.plot.equity())
    call("to_alphalens()", study.to_alphalens)
    holds = iter((range(1, 11), range(2, 12)))
    call(
        "sweep(), 1,000 settings",
        lambda: study.sweep(
            share=[0.1, 0.2, 0.5, 1], max_positions=[5, 10, 20, 50, 100], hold=next(holds), cost_bps=range(5)
        ),
    )


def time_frames(study, folder, scratch):
    """Time a study whose market and scores are frames, each time in a new folder."""
    frames = {name: pd.read_csv(folder / f"{name}.csv") for name in ("companies", "prices", "index")}
    scores = study.table("predictions").query("headline and part == 'test'")
    known = scores[["document_id", "company", "score"]].merge(study.table("documents", ["document_id", "known_at"]))
    frames["signals"] = known[["known_at", "company", "score"]]

    def from_frames():
        return newsalpha.Study(out=tempfile.mkdtemp(dir=scratch), exchange=study.settings.exchange, **frames)

    call("Study(frames)", from_frames)
    call("Study(frames).run()", lambda: from_frames().run())


def time_results(study, own, scratch):
    """Time what starts from a finished study. `own` are the arguments that name it."""
    command("run, nothing to do", "run", *own)
    command("run, another cost", "run", *own, "--set", "backtest.cost_bps=9")
    best = study.run().summary()["backtest"]["best_trades"][0]
    command("explain", "explain", *own, best["company"], best["entered_on"])
    for name in ("hours", "company", "novelty"):
        command(f"by {name}", "by", *own, name)
    command("decay", "decay", *own)
    command("monitor", "monitor", *own, "--from", scratch / "targets", codes=(0, ALARM))
    command("export", "export", *own)
    command("dag", "dag", *own)
    command("clean", "clean", *own)
    command("variants, two more holds", "variants", *own, "--vary", "backtest.hold=2,5")
    command("compare, three runs", "compare", *study.variants({"backtest.hold": [2, 5]}).out)
    call("run(), nothing to do", study.run)
    call("variants(), nothing to do", lambda: study.variants({"backtest.hold": [2, 5]}))
    time_calls(study, best, scratch)


def time_kept(folder, scratch):
    path = folder / "study.yaml"
    own = path, "--set", "ingest.missing_files=keep"
    study = newsalpha.Study.load(path, None, {"ingest.missing_files": "keep"}).run()
    command("check", "check", *own)
    last_session = study.table("predictions", ["session"]).session.max()
    command("score, the last session", "score", *own, "--session", last_session, "--to", scratch / "targets")
    time_results(study, own, scratch)


def time_new(folder, items, scratch):
    if not (path := folder / "study.yaml").exists():
        write_synthetic(folder, items, signal=0.5, seed=13, months=61)
    (scratch / "archive").mkdir()
    *earlier, last = sorted(folder.resolve().glob("archive/*"))
    for file in earlier:
        (scratch / "archive" / file.name).symlink_to(file)
    messages = json.loads(gzip.decompress(last.read_bytes()))["Items"]
    of_today = (one for one in messages if one["data"]["versionCreated"] < "2019-12-02T20:40")
    today = put(scratch / "today.gz", archive_text(of_today))
    study = newsalpha.Study.load(path, scratch / "out", {"news.0.path": f"{scratch}/archive/*"})
    own = path, "--out", study.out, "--set", f"news.0.path={scratch}/archive/*"

    command("--help", "--help")
    command("init", "init", folder, "--study", scratch / "init.yaml")
    command("check", "check", *own)
    command("run, 60 months", "run", *own)
    command("score, a day's news", "score", *own, today, "--to", scratch / "targets")
    (scratch / "archive" / last.name).symlink_to(last)
    command("run, one month more", "run", *own)
    time_results(study, own, scratch)
    time_frames(study, folder, scratch)
    command("audit", "audit", *own)
    print(f"report.html has {Path(study.report_path).stat().st_size / 1e6:.1f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("items", type=int, nargs="?", default=100_000)
    parser.add_argument("--folder", type=Path, help="keeps the archive for later runs")
    parser.add_argument("--kept", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.kept:
            time_kept(options.kept, Path(name))
        else:
            time_new(options.folder or Path(name, "study"), options.items, Path(name))


if __name__ == "__main__":
    main()
