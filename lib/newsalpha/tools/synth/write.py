"""Writing a synthetic study to a folder."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from isal import igzip

from newsalpha.core.threads import CORES
from newsalpha.errors import InputError
from newsalpha.storage import filesystem
from newsalpha.storage.owned import Owned
from newsalpha.tools.setup.editors import SCHEMA_COMMENT, write_schema
from newsalpha.tools.synth.archive import MonthOfNews
from newsalpha.tools.synth.market import market_tables
from newsalpha.tools.synth.ticks import INDEX_SYMBOL, tick_files
from newsalpha.tools.synth.world import EXCHANGE, Plan, World

_TOP_FILES = ("study.yaml", "companies.csv", "members.csv", "prices.csv", "index.csv")
_ITEMS_WORTH_PROCESSES = 200_000
_BATCHES_A_PROCESS = 4  # the world is pickled once for each batch of months
_LINES_A_WRITE = 2000


def write_synthetic(
    folder: str | Path,
    items: int,
    signal: float,
    seed: int,
    months: int | None = None,
    companies: int | None = None,
    ticks: bool = False,
) -> str:
    """Write an archive, its market files and a study file, and return that file's path."""
    plan = Plan.sized(items, signal=signal, seed=seed, months=months, companies=companies)
    return write_world(Path(folder), World(replace(plan, ticks=ticks)))


def write_world(folder: Path, world: World, months: Sequence[int] | None = None) -> str:
    """Write a world's files, with all months of its archive or only these, and return the study file's path.

    An earlier synthetic study is written over, but never a file that was edited or is anyone else's.
    """
    owned = _owned(folder)
    _make_room(folder, owned)
    write_schema(owned.folder)
    owned.write("study.yaml", _study_file(world).encode())
    for name, table in market_tables(world).items():
        owned.write(name, table.to_csv(index=False, float_format="%.7g", date_format="%Y-%m-%d").encode())
    if world.plan.ticks:
        for name, trades in tick_files(world):
            owned.write(f"ticks/{name}", trades.to_parquet(index=False))
    write_months(folder, world, range(world.plan.months) if months is None else months)
    return str(folder / "study.yaml")


def write_months(folder: Path, world: World, months: Sequence[int]) -> None:
    """Write these months of the archive, numbered from 0. A large archive is written by several processes."""
    write_month = partial(_write_month, _owned(folder), world)
    if world.plan.items < _ITEMS_WORTH_PROCESSES:
        for month in months:
            write_month(month)
        return
    months_a_batch = max(1, len(months) // (_BATCHES_A_PROCESS * CORES))
    with ProcessPoolExecutor(CORES) as pool:
        list(pool.map(write_month, months, chunksize=months_a_batch))  # raises any process's error


def _owned(folder: Path) -> Owned:
    return Owned(str(folder.absolute()))


def _make_room(folder: Path, owned: Owned) -> None:
    """Delete an earlier study's archive and ticks, after checking that nothing in the way is the user's."""
    earlier = [f"{inside}/{name}" for inside in ("archive", "ticks") for name in _visible_names(folder / inside)]
    try:
        owned.require_free([*_TOP_FILES, *earlier])
        (folder / "archive").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make the folder: {error.strerror}.") from None
    for name in earlier:
        owned.delete(name)


def _visible_names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("[!.]*"))


def _study_file(world: World) -> str:
    plan = world.plan
    text = f"""\
# Synthetic data from `newsalpha synth`: {plan.items:,} items, signal {plan.signal:g}, seed {plan.seed}.
{SCHEMA_COMMENT}
name: Synthetic study (planted signal {plan.signal:g})
exchange: {EXCHANGE}
news:
  - {{path: "archive/*.gz", format: mrn}}
companies: {{path: companies.csv}}
membership: {{path: members.csv}}
prices: {{path: prices.csv, dividends: true}}
index: {{path: index.csv, dividends: true}}
labels: {{baseline: market, threshold: 0.01}}
split: {{test_from: {world.timeline.days[world.timeline.first_test]}}}
models: [stack]
backtest: {{max_positions: 20, hold: 1, cost_bps: 5}}
"""
    if plan.ticks:
        text += f"ticks: ticks\nintraday: {{hedge: {INDEX_SYMBOL}}}\n"
    return text


def _write_month(owned: Owned, world: World, month: int) -> None:
    name = f"archive/SYNTHETIC.{world.timeline.months[month]}.JSON.txt.gz"
    lines = MonthOfNews(world, month).lines()
    with (
        filesystem.drafted(owned.path(name)) as (sink, draft),
        # The header has no name and no time, so that a seed always gives the same bytes.
        igzip.IGzipFile(filename="", mode="wb", compresslevel=3, fileobj=sink, mtime=0) as file,
    ):
        file.write(b'{"RIC":"MRN_STORY","Items":[')
        separator = "\n"
        while batch := list(islice(lines, _LINES_A_WRITE)):
            file.write((separator + ",\n".join(batch)).encode())
            separator = ",\n"
        file.write(b"\n]}\n")
    owned.put(name, draft)
