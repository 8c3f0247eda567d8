"""A study, as users call it from Python. Each method imports what it needs, so that loading a study stays fast.

The examples run in a folder in which `newsalpha synth demo` has written a synthetic archive and its study file.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from newsalpha.analysis.report.charts import Charts
from newsalpha.analysis.report.saved import read_summary
from newsalpha.analysis.results.display import display_of
from newsalpha.engine.lease import lease
from newsalpha.engine.progress import Progress
from newsalpha.engine.spark_status import running_spark
from newsalpha.errors import InputError, did_you_mean, faults_explained
from newsalpha.inputs.frames import Frames, clean_frames
from newsalpha.inputs.news.copying_runner import CopyingRunner
from newsalpha.inputs.news.formats import require_known_formats
from newsalpha.inputs.news.spark_news import with_copies_in
from newsalpha.models.catalogue import with_known_models
from newsalpha.settings import Settings, Sweep
from newsalpha.settings.loading import checked, read_study_file, settings_of
from newsalpha.settings.overrides import Given
from newsalpha.stages import PIPELINE
from newsalpha.storage import filesystem, s3

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

    from newsalpha.models.base import TextModel

AnyPath = str | os.PathLike[str]

_FROM_KEYS = "Study()"  # stands in messages where a study file's name would


class Study(CopyingRunner):
    """A study's settings together with its output folder. Give its keys here, or open a file with `Study.load`.

    A fault in the keys, the data or the set-up raises `InputError`, whose message names the cause. In a notebook, a
    study that has run displays its verdict.

    Parameters
    ----------
    settings : Settings, optional
        Those of another study, in place of keys.
    out : str or Path, optional
        The output folder, or an `s3a://` or `hdfs://` URL. By default, `out/NAME` in the working directory.
    **keys
        The keys of a study file. Wherever one takes a path, it takes a DataFrame of pandas, Polars, Arrow or Spark too.
        A frame is saved under `inputs/` in the output folder, and what follows from it reruns only if its content
        has changed.

    Attributes
    ----------
    settings : Settings
        The keys, with their defaults filled in.
    out : str
        The output folder.
    plot : Charts
        The report's charts, each a method that returns a Plotly figure, such as `study.plot.equity()`.
        `study.plot("equity")` takes the name as text, and `list(study.plot)` gives all that this study has.

    Examples
    --------
    >>> import pandas as pd
    >>> from newsalpha import Study
    >>> study = Study(
    ...     exchange="XNYS",
    ...     news={"path": "demo/archive/*.gz", "format": "mrn"},
    ...     companies=pd.read_csv("demo/companies.csv"),
    ...     prices={"path": pd.read_csv("demo/prices.csv"), "dividends": True},
    ...     index={"path": pd.read_csv("demo/index.csv"), "dividends": True},
    ... )
    >>> study.run()
    study: Evidence of an edge: ...
    >>> study.plot.equity().data[0].name
    'Net of costs'
    """

    def __init__(self, settings: Settings | None = None, out: AnyPath | None = None, **keys: Any) -> None:
        if settings is None:
            out = out or Path("out", str(keys.get("name", "study")))
            frames = Frames(_absolute(out))
            self._given = Given(frames.replaced(keys), _FROM_KEYS, os.getcwd())
            settings = with_copies_in(frames.folder, _completed(self._given))
            frames.write()
            self.frames_in_spark = frames.in_spark
        elif not isinstance(settings, Settings):
            raise InputError("Study takes a study's keys by name. Open a study file with Study.load.")
        elif keys:
            raise InputError(f"Study takes either settings or keys, and got both settings and `{next(iter(keys))}`.")
        else:
            implied = set() if settings.news else {"models"}
            self._given = Given(settings.model_dump(exclude_unset=True, exclude=implied), _FROM_KEYS, os.getcwd())
        super().__init__(settings, out or Path("out", settings.name), PIPELINE)
        self.plot = Charts(self.out)

    def __repr__(self) -> str:
        return display_of(self).as_text()

    def _repr_html_(self) -> str:
        return display_of(self).as_html()

    @classmethod
    def load(cls, path: AnyPath, out: AnyPath | None = None, overrides: Mapping[str, Any] | None = None) -> "Study":
        """Read and check a study file. Nothing is run or written.

        Parameters
        ----------
        path : str or Path
            The study file. Relative paths in it start from its folder.
        out : str or Path, optional
            The output folder, or an `s3a://` or `hdfs://` URL. By default, `out/NAME` beside the study file.
        overrides : mapping, optional
            Values that replace the file's, by the dotted keys that `--set` takes. An input may be a DataFrame.

        Returns
        -------
        Study

        Examples
        --------
        >>> study = Study.load("demo/study.yaml", out="costly", overrides={"backtest.cost_bps": 10})
        >>> study.settings.backtest.cost_bps
        10.0
        """
        out = out or Path(path).parent / "out" / Path(path).stem
        return cls._of(read_study_file(os.fspath(path)), overrides or {}, out=out, frames_in=out)

    @classmethod
    def _of(cls, given: Given, overrides: Mapping[str, Any], out: AnyPath, frames_in: AnyPath) -> "Study":
        frames = Frames(_absolute(frames_in))
        given = given.changed(frames.replaced(overrides))
        study = cls(with_copies_in(frames.folder, _completed(given)), out)
        study._given = given
        study.frames_in_spark = frames.in_spark
        frames.write()
        return study

    @property
    def report_path(self) -> str:
        """The path of report.html, once the study has run."""
        return filesystem.join(self.out, "report.html")

    def run(self, until: str = "report", progress: bool = False) -> "Study":
        """Run every stage that is out of date. A stage whose settings and inputs are unchanged is skipped.

        Parameters
        ----------
        until : str
            The last stage to run.
        progress : bool
            Whether to print a line for each stage on standard error.

        Returns
        -------
        Study
            This study, so that calls can be chained.

        Examples
        --------
        >>> labels = Study.load("demo/study.yaml").run(until="labels").table("labels")
        >>> labels.document_id.is_unique
        True
        """
        self.run_until(until, progress)
        return self

    def run_stage(self, name: str, progress: bool = False) -> "Study":
        """Run one stage on what the earlier ones have published. Their input files need not be on this machine.

        Parameters
        ----------
        name : str
            The stage. It is refused if an earlier stage is out of date.
        progress : bool
            Whether to print a line for each stage on standard error.

        Returns
        -------
        Study
            This study.

        Examples
        --------
        >>> study = Study.load("demo/study.yaml").run(until="train")
        >>> "net" in study.run_stage("backtest").table("returns")
        True
        """
        self.run_alone(name, progress)
        return self

    def table(self, name: str, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        """Read a stored table, or one of the report's, into pandas. No JVM is started.

        Parameters
        ----------
        name : str
            The table, such as `documents`, `trades` or `leaderboard`. The report names each of its own beside it.
        columns : sequence of str, optional
            The columns to read. By default, all.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> study = Study.load("demo/study.yaml").run()
        >>> list(study.table("returns", ["session", "net"]))
        ['session', 'net']
        >>> study.table("leaderboard").model[0]
        'stack'
        """
        if name in PIPELINE.tables():
            return self.frame(name, columns)
        from newsalpha.analysis.report.tables import report_table

        return report_table(self, name, columns)

    def spark_table(self, name: str) -> "DataFrame":
        """Open a published table in Spark, through Delta's connector. It needs the extra `delta`.

        A running Spark session is used as it is. Otherwise one is started, with the study's `spark` options.

        Parameters
        ----------
        name : str
            The table.

        Returns
        -------
        pyspark.sql.DataFrame
            The Delta version that holds the published rows.
        """
        from newsalpha.engine import spark_tables

        source = self.source(name)
        spark = running_spark()
        if spark is None:
            spark = self.start_spark(spark_tables.delta_options(), s3.spark_options([source.place.root]))
        return spark_tables.spark_table(spark, source, name)

    def summary(self) -> dict[str, Any]:
        """Read every figure of the report.

        Returns
        -------
        dict
            What summary.json holds, as plain values.

        Examples
        --------
        >>> summary = Study.load("demo/study.yaml").run().summary()
        >>> print(summary["verdict"]["text"])
        Evidence of an edge: ...
        """
        return read_summary(self.out)

    def by(self, name: str, bins: int | Sequence[float] | None = None, horizon: int = 1) -> "pd.DataFrame":
        """Measure how well the score predicts in each group of the test period's documents, or signals.

        Parameters
        ----------
        name : str
            `year`, `size`, `liquidity`, `sector`, `hours`, `novelty`, `topic`, `source`, `company`, or the title of
            any other column of the news or the signals. A document of several stories has its last one's value.
        bins : int or sequence of float, optional
            For numbers: how many bands, or the values at which they meet. With 0, each value of a column is a group.
        horizon : int
            The sessions that the return spans.

        Returns
        -------
        pandas.DataFrame
            A row for each group: `documents`, `sessions`, `ic` from `ic_low` to `ic_high`, `daily_ic`, and
            `spread_bps` from `spread_low` to `spread_high`. All groups' intervals hold together at 95%. Its `attrs`
            hold the `level` of each, and any `notes`.

        Examples
        --------
        >>> hours = Study.load("demo/study.yaml").run().by("hours")
        >>> list(hours.index)
        ['overnight', 'trading hours']
        >>> bool((hours.ic_low < hours.ic).all())
        True
        """
        from newsalpha.analysis.slices.query import slice_study

        with faults_explained():
            return slice_study(self, name, bins, horizon)

    def decay(self) -> "pd.DataFrame":
        """Follow the return of the top fifth by score, less the bottom fifth's, from 5 sessions before to 60 after.

        Returns
        -------
        pandas.DataFrame
            A row for each `day`, where day 0 ends at the entry. `cumulative_bps` adds up from day -5, `from_entry_bps`
            from the entry, and `from_open_bps` from the first open after the news. Each has a 95% interval, in the
            columns that end in `_low` and `_high`.

        Examples
        --------
        >>> effect = Study.load("demo/study.yaml").run().decay()
        >>> bool(effect.from_entry_low[1] > 0)
        True
        """
        from newsalpha.analysis.slices.query import decay_of

        with faults_explained():
            return decay_of(self)

    def to_alphalens(self) -> "tuple[pd.Series, pd.DataFrame]":
        """Return the first two arguments of alphalens' `get_clean_factor_and_forward_returns`.

        Returns
        -------
        factor : pandas.Series
            The scores of the test period, by `date` and `asset`. The asset is the company's identifier.
        prices : pandas.DataFrame
            A column for each asset. A date's price is the first at which that date's score could be traded.

        Examples
        --------
        >>> factor, prices = Study.load("demo/study.yaml").run().to_alphalens()
        >>> list(factor.index.names)
        ['date', 'asset']
        """
        from newsalpha.analysis.results.factor import factor_and_prices

        return factor_and_prices(self)

    def sweep(self, **grid: Any) -> "pd.DataFrame":
        """Backtest each combination of some trading rules. Each counts as a trial in the next report.

        Parameters
        ----------
        **grid
            A value, or several, for any key under `sweep` in a study file. Other keys keep the study's values.

        Returns
        -------
        pandas.DataFrame
            A row for each combination, with the columns of the table `sweep`.

        Examples
        --------
        >>> rules = Study.load("demo/study.yaml").sweep(hold=[1, 2, 3], cost_bps=[0, 10])
        >>> len(rules)
        6
        """
        from newsalpha.trading.backtest.stage import sweep_beside
        from newsalpha.trading.backtest.trial_pool import pool_trials

        values = checked(Sweep, {key: _as_list(given) for key, given in grid.items()}, "sweep")
        self.run("backtest")
        with faults_explained(), lease(self.out):
            self.require_current("sweep")
            rules = sweep_beside(self.context(self.writer("sweep")), values)
            pool_trials(self)
        return rules.to_pandas()

    def variants(self, grid: Mapping[str, Any] | Sequence[Mapping[str, Any]], progress: bool = False) -> "pd.DataFrame":
        """Run the study and variants of it, sharing the stages that they have in common, and test which is best.

        Each variant is a whole study under `variants/` in the output folder, and counts as a trial in all reports.

        Parameters
        ----------
        grid : mapping, or a sequence of them
            A list of values for each dotted key that `--set` takes. Every combination is a variant. Several grids
            are run one after another.
        progress : bool
            Whether to print a line for each variant on standard error.

        Returns
        -------
        pandas.DataFrame
            A row for the study, and then one for each variant. Its `attrs` hold the name of the `best` variant if
            any wins, the `conclusion` in words, and the path of the `page`.

        Examples
        --------
        >>> study = Study.load("demo/study.yaml", out="varied")
        >>> table = study.variants({"backtest.delay": [0, 1]})
        >>> table.may_be_best.to_dict()
        {'the study': True, 'backtest.delay=1': False}
        """
        from newsalpha.analysis.comparison.variants import run_variants

        with faults_explained():
            return run_variants(self, grid, partial(self._of, self._given, frames_in=self.out), progress)

    def variant(self, changes: Mapping[str, Any]) -> "Study":
        """Open one of the variants that `variants` has run, for its own tables, charts and slices.

        Parameters
        ----------
        changes : mapping
            The keys and values that name its row in the table of variants. A value cannot be a DataFrame.

        Returns
        -------
        Study

        Examples
        --------
        >>> study = Study.load("demo/study.yaml", out="varied")
        >>> table = study.variants({"backtest.delay": [0, 1]})
        >>> study.variant({"backtest.delay": 1}).settings.backtest.delay
        1
        """
        from newsalpha.analysis.comparison.variants import open_variant

        return open_variant(self, changes, partial(self._of, self._given, frames_in=self.out))

    def score(
        self,
        news: AnyPath | Sequence[AnyPath] = (),
        session: date | str | None = None,
        positions: AnyPath | None = None,
        trusted: Sequence[str] = (),
        to: AnyPath | None = None,
        force: bool = False,
    ) -> "pd.DataFrame":
        """Score a session's news or signals, and work out the positions to hold. No JVM is started.

        If news is implausibly scarce, or the stocks' prices are stale, it raises `InputError` and makes no targets.

        Parameters
        ----------
        news : path or sequence of paths, optional
            Files beside those that the study names: of news, or of signals in a study without news.
        session : date or str, optional
            By default, the session after `as_of`, or the one that the latest news belongs to.
        positions : str or Path, optional
            The last session's output, which says what is held. By default, the rule is replayed.
        trusted : sequence of str
            The types of your own estimator, as for `load_model`.
        to : str or Path, optional
            A folder in which to write `SESSION.csv`, and to add to the record that `monitor` reads.
        force : bool
            Whether to score though news is scarce or prices are stale.

        Returns
        -------
        pandas.DataFrame
            Ranked signals and target weights. Its `attrs` hold the `session`, any `notes`, and with `to` the `path`.

        Examples
        --------
        >>> study = Study.load("demo/study.yaml").run()
        >>> session = study.table("positions").session.max()
        >>> targets = study.score(session=session)
        >>> bool((targets.weight != 0).any())
        True
        """
        from newsalpha.analysis.monitor.targets_file import write_targets
        from newsalpha.trading.scoring.targets import Request, score

        self.copy_news_from_spark()
        files = [news] if isinstance(news, str | os.PathLike) else news
        request = Request(
            paths=[os.fspath(file) for file in files],
            session=_day(session) if session else None,
            held=os.fspath(positions) if positions else None,
            trusted=trusted,
            folder=_absolute(to) if to else None,
            force=force,
        )
        with faults_explained():
            targets = score(self, request)
            if request.folder:
                targets.attrs["path"] = write_targets(targets, request.folder)
        return targets

    def monitor(
        self, targets: AnyPath | None = None, since: date | str | None = None, progress: bool = False
    ) -> dict[str, Any]:
        """Set the record of `score` against realised returns and the backtest, and test for drift and decay.

        The study is first run as far as its backtest. monitor.html and monitor.json are written beside the targets.

        Parameters
        ----------
        targets : str or Path, optional
            The folder that `score` was given as `to`. By default, `targets/` in the output folder.
        since : date or str, optional
            Alarms that began before this day have been dealt with, and are not raised again.
        progress : bool
            Whether to print a line for each stage on standard error.

        Returns
        -------
        dict
            What monitor.json holds, and the path of the `page`. `alarms` names the `checks` that raised one.

        Examples
        --------
        >>> study = Study.load("demo/study.yaml").run()
        >>> targets = study.score(session=study.table("positions").session.min(), to="targets")
        >>> study.monitor("targets")["alarms"]
        []
        """
        from newsalpha.analysis.monitor.run import monitor

        folder = _absolute(targets) if targets else filesystem.join(self.out, "targets")
        return monitor(self, folder, _day(since) if since else None, progress)

    def explain(self, symbol: str, day: date | str) -> str:
        """Trace one company's session, from its stories to its position.

        Parameters
        ----------
        symbol : str
            A symbol, or a company's identifier.
        day : date or str
            The session.

        Returns
        -------
        str
            Lines of text, to be printed.

        Examples
        --------
        >>> study = Study.load("demo/study.yaml").run()
        >>> position = study.table("positions").iloc[0]
        >>> "Position" in study.explain(position.company, position.session)
        True
        """
        from newsalpha.analysis.results.explain import explain

        return "\n".join(explain(self, symbol, _day(day)))

    def export(self, *tables: str, to: AnyPath | None = None, format: str = "csv") -> list[str]:
        """Write tables as plain files. A file that newsalpha did not write is never replaced.

        Parameters
        ----------
        *tables : str
            The tables. By default, the results.
        to : str or Path, optional
            The folder. By default, `export/` in the output folder.
        format : {"csv", "parquet"}

        Returns
        -------
        list of str
            The files' paths.

        Examples
        --------
        >>> Study.load("demo/study.yaml").run().export("trades", to="results")
        ['.../results/trades.csv']
        """
        from newsalpha.analysis.results.export import export

        folder = _absolute(to) if to else filesystem.join(self.out, "export")
        with faults_explained():
            return export(self, tables, folder, format)

    def audit(self, cuts: int = 3, shuffles: int = 19, progress: bool = False) -> dict[str, Any]:
        """Run the study, and look for look-ahead by its effects. Writes audit.json and audit.html.

        Parameters
        ----------
        cuts : int
            The number of dates at which the inputs are cut and the study is run again.
        shuffles : int
            The number of times to train on shuffled labels.
        progress : bool
            Whether to print each finding on standard error.

        Returns
        -------
        dict
            What audit.json holds. `look_ahead` says whether any check failed.

        Examples
        --------
        >>> audit = Study.load("demo/study.yaml").audit(cuts=1, shuffles=0)
        >>> sorted(audit["findings"][0])
        ['check', 'detail', 'outcome']
        """
        from newsalpha.analysis.audit.run import audit

        self.run(progress=progress)
        return audit(self, cuts, shuffles, Progress(progress).say)

    def clean(self, dry_run: bool = False) -> dict[str, int]:
        """Delete the files of ours that no manifest and no current Delta version names.

        Parameters
        ----------
        dry_run : bool
            Whether only to list them.

        Returns
        -------
        dict
            Each file's size in bytes, by its path.

        Examples
        --------
        >>> study = Study.load("demo/study.yaml").run()
        >>> freed = study.clean()
        >>> study.clean(dry_run=True)
        {}
        """
        from newsalpha.engine.vacuum import clean

        with faults_explained():
            return clean(self.out, self.places(), dry_run) | clean_frames(self, dry_run)

    def model(self, name: str | None = None, fold: int = -1, trusted: Sequence[str] = ()) -> "TextModel":
        """Load a fitted model. Loading runs no code.

        Parameters
        ----------
        name : str, optional
            The model's name or label in the study file. By default, the one that was selected in this fold.
        fold : int
            The fold's number, from 0. By default, the last.
        trusted : sequence of str
            The types of your own estimator, as for `load_model`.

        Returns
        -------
        TextModel
            A classifier with scikit-learn's interface.

        Examples
        --------
        >>> model = Study.load("demo/study.yaml").run().model()
        >>> model.predict_proba(["profit beats forecast"]).shape
        (1, 3)
        """
        from newsalpha.models.saving import load_model
        from newsalpha.models.training.facts import TrainingFacts

        training = self.source("predictions")
        fitted = training.facts(TrainingFacts).folds[fold]
        name = name or fitted.selected
        if name not in fitted.models:
            raise InputError(f"This study has no model '{name}'. {did_you_mean(name, fitted.models)}")
        return load_model(training.file(fitted.models[name].file), trusted)


def compare(
    first: AnyPath | Study, second: AnyPath | Study, *others: AnyPath | Study, page: AnyPath | None = None
) -> dict[str, Any]:
    """Compare finished runs: the settings that differ, and paired tests of each run against the first.

    Parameters
    ----------
    first, second, *others : Study, or the path of a study file or an output folder
    page : str or Path, optional
        A file to write the comparison to, as an HTML page.

    Returns
    -------
    dict
        `settings` holds each run's value of every key that differs, `table` a row for each run, and `pairs` the tests
        of each less the first. Of two runs, those are under `tests` too.

    Examples
    --------
    >>> from newsalpha import Study, compare
    >>> cheap = Study.load("demo/study.yaml").run()
    >>> costly = Study.load("demo/study.yaml", "costly", {"backtest.cost_bps": 50}).run()
    >>> found = compare(cheap, costly)
    >>> found["settings"]
    {'backtest.cost_bps': [5.0, 50.0]}
    >>> found["tests"]["net_return_bps"]["difference"] < 0
    True
    """
    from newsalpha.analysis.comparison.compare import compare_folders

    folders = [_output_folder(run) for run in (first, second, *others)]
    with faults_explained():
        return compare_folders(folders, PIPELINE, _absolute(page) if page else None)


def _completed(given: Given) -> Settings:
    """Check the keys, and then the formats and the models, which the settings' own types cannot know."""
    settings = settings_of(given)
    require_known_formats(settings, given.origin)
    return with_known_models(settings, given.origin)


def _output_folder(run: AnyPath | Study) -> str:
    if isinstance(run, Study):
        return run.out
    return Study.load(run).out if os.path.isfile(run) else _absolute(run)


def _absolute(path: AnyPath) -> str:
    return filesystem.resolve(os.fspath(path), os.getcwd())


def _as_list(given: Any) -> list[Any]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(given) if is_several else [given]


def _day(given: date | str) -> date:
    try:
        return date.fromisoformat(str(given)[: len("2020-01-31")])  # a datetime counts as its date
    except ValueError:
        raise InputError(f"'{given}' is not a date. Write it like 2020-01-31.") from None
