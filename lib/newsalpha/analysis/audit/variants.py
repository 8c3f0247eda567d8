"""Reruns of a study in a scratch folder, on tables that have been cut or rewritten."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from newsalpha.core.instants import micros
from newsalpha.engine.published import Published, Stored
from newsalpha.engine.runner import Runner
from newsalpha.engine.stage import Stage
from newsalpha.inputs.market import yearly
from newsalpha.inputs.market.panel import Panel
from newsalpha.storage import filesystem
from newsalpha.storage.files import DataFile, Piece
from newsalpha.storage.parts import PartWriter, digest_of

TIMED_INPUTS = ("stories", "signals", "ticks")  # each of their rows has the instant at which it became known

_NO_RUN = "0" * 8  # in the names of altered files, in place of the id of a run

Change = Callable[[pa.Table], pa.Table]  # of a batch of rows
FileTest = Callable[[DataFile], bool]


class Variant(Runner):
    """A study with `changes` to its settings, which writes to `folder`.

    It takes the output of the stages that write the tables in `borrowed` from the study, and runs the others itself.
    """

    def __init__(self, study: Runner, folder: str, borrowed: Sequence[str], changes: Mapping[str, object]) -> None:
        settings = study.settings.model_copy(update={"store": None, **changes})
        super().__init__(settings, folder, study.pipeline)
        self.answers_folder = study.answers_folder
        self._ready_by_stage = {study.writer(table).name: study.source(table) for table in borrowed if study.has(table)}

    def published(self, stage: Stage) -> Published:
        return self._ready_by_stage.get(stage.name) or super().published(stage)

    def train(self) -> "Variant":
        """Fit the models, after whatever they need that is not borrowed."""
        return self._run_with_needs("train")

    def trade(self) -> "Variant":
        """Run the backtests, and whatever they need that is not borrowed."""
        return self._run_with_needs("backtest", "intraday")

    def _run_with_needs(self, *names: str) -> "Variant":
        wanted = [stage for stage in self.stages if stage.name in names]
        needed = {earlier for stage in wanted for earlier in self.stages.upstream(stage)} | set(wanted)
        self.run_stages([stage for stage in self.stages if stage in needed and stage.name not in self._ready_by_stage])
        return self

    def cut(self, instant: int, day: np.datetime64) -> None:
        """Remove the news, signals and ticks from `instant` on, and what the companies file says of later days."""
        for table in TIMED_INPUTS:
            self.alter(
                table,
                change=lambda rows: rows.filter(micros(rows["known_at"]) < instant),
                is_unaffected=lambda file: file.last_known < instant,
            )
        self.alter("companies", partial(_as_listed_on, day=day))

    def reverse_returns_after(self, number: int) -> None:
        """Turn every return after this session into its opposite, for the companies and the index."""
        closes = {
            "prices": Panel.of(self.read("prices", ["company", "number", "close"]), "close"),
            "index": Panel.of(_with_company(self.read("index")), "close"),
        }
        for table, panel in closes.items():
            self.alter(table, partial(_mirrored, closes=panel, number=number))
        self.alter(yearly.TABLE, partial(_mirrored_years, closes=closes["prices"], number=number))

    def alter(self, table: str, change: Change, is_unaffected: FileTest = lambda file: False) -> None:
        """Let later stages read a changed copy of a table, if the study has that table."""
        if self.has(table):
            source = self.source(table)
            files = _rewritten(source.whole(table), filesystem.join(self.out, "altered"), change, is_unaffected)
            self._ready_by_stage[self.writer(table).name] = _WithOtherFiles(source, table, files)


class _WithOtherFiles(Published):
    """A stage's output in which one table consists of other files."""

    def __init__(self, source: Published, table: str, files: list[DataFile]) -> None:
        self._source = source
        self._altered = Stored(table, None, tuple(files))
        written = dict(source.manifest.written)
        written[table] = replace(written[table], digest=digest_of(files))
        super().__init__(source.place, replace(source.manifest, written=written))

    def stored(self, table: str) -> Stored:
        return self._altered if table == self._altered.table else self._source.stored(table)


def _rewritten(stored: Stored, folder: str, change: Change, is_unaffected: FileTest) -> list[DataFile]:
    """Write a changed copy of each file into `folder`. A file that would not change stands for itself."""
    files = []
    for file in stored.files:
        if is_unaffected(file):
            files.append(file)
            continue
        writer = PartWriter(stored.table, folder, key="", run_id=_NO_RUN, prefix="part" if file.is_plain else "mixed")
        for rows in Piece(stored.table, (file,)).stream():
            writer.write(change(rows))
        files += [part.file for part in writer.close() if part.file]
    return files


def _as_listed_on(companies: pa.Table, day: np.datetime64) -> pa.Table:
    """Drop the listings that begin after this day, and forget the ends of those that had not ended."""
    begins_later = companies["first_day"].to_numpy() > day
    companies = companies.filter(~begins_later)
    last_days = companies["last_day"].to_numpy()
    has_ended = last_days < day
    return _with_column(companies, "last_day", pa.array(last_days, mask=~has_ended))


def _mirrored(rows: pa.Table, closes: Panel, number: int) -> pa.Table:
    """Reflect the prices after a session in that session's close, so that a doubling becomes a halving."""
    pivots = closes.at(closes.owners(_with_company(rows)["company"]), np.array(number))
    is_later = rows["number"].to_numpy() > number
    for name in ("close", "open"):
        reflected = _reflected(rows[name].to_numpy(), pivots, is_later)
        rows = _with_column(rows, name, pa.array(reflected, from_pandas=True))
    return rows


def _mirrored_years(rows: pa.Table, closes: Panel, number: int) -> pa.Table:
    """Do the same to the prices by year, which labels and covariates read."""
    years = rows["prices"]
    lengths = pc.list_value_length(years).to_numpy()
    offsets = np.append(0, np.cumsum(lengths))
    prices = pc.list_flatten(years).to_numpy()
    numbers = np.repeat(rows["number"].to_numpy() - offsets[:-1], lengths) + np.arange(len(prices))
    pivots = np.repeat(closes.at(closes.owners(rows["company"]), np.array(number)), lengths)
    reflected = _reflected(prices, pivots, is_later=numbers > number)
    return _with_column(rows, "prices", pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), pa.array(reflected)))


def _reflected(prices: np.ndarray, pivots: np.ndarray, is_later: np.ndarray) -> np.ndarray:
    return np.where(is_later & ~np.isnan(pivots), pivots**2 / prices, prices)


def _with_company(rows: pa.Table) -> pa.Table:
    """Let the index pass for the prices of one company without a name."""
    return rows if "company" in rows.column_names else rows.append_column("company", pa.repeat("", len(rows)))


def _with_column(rows: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return rows.set_column(rows.column_names.index(name), name, values)
