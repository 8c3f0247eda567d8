"""Every stage, declared once. The command line, `jobs/`, the DAG and the skipping of what is current derive from this.

`--help` imports this file, so it imports no stage's code until that is called.
"""

from typing import TYPE_CHECKING

from newsalpha.engine.stage import Pipeline, Stage
from newsalpha.errors import InputError

if TYPE_CHECKING:
    from newsalpha.engine.output import StudyOutput
    from newsalpha.settings import Settings


def _added_format_versions(settings: "Settings") -> dict[str, int]:
    from newsalpha.inputs.news.formats import added_format_versions

    return added_format_versions(settings)


def _annotator_options(settings: "Settings") -> dict[str, str]:
    from newsalpha.corpus.annotate import saved
    from newsalpha.storage import s3

    assert settings.annotator
    return s3.spark_options(settings.paths(["annotator"])) | saved.spark_options(settings.annotator)


def _missing_spark_nlp(failure: str) -> InputError | None:
    from newsalpha.corpus.annotate import presets

    return presets.missing_jar() if "johnsnowlabs" in failure else None


def _model_titles(settings: "Settings") -> set[str]:
    from newsalpha.models.catalogue import BASELINES

    return {*BASELINES, *(model.title for model in settings.models)}


def _pool_trials(study: "StudyOutput") -> None:
    from newsalpha.trading.backtest.trial_pool import pool_trials

    pool_trials(study)


_SCORES = ("predictions", "signals")
_MARKET = ("sessions", "companies", "prices", "index")
_TRADING = ("positions", "trades", "returns", "profits", "portfolios", "sweep", "capacity")

_STAGES = (
    Stage(
        name="market",
        about="Read companies, members, prices, the index and rates.",
        module="newsalpha.inputs.market.stage",
        settings=(
            "exchange",
            "companies",
            "membership",
            "prices",
            "actions",
            "index",
            "rates",
            "factors",
            "entry",
            "documents.cutoff_minutes",
            "as_of",
            "shortcuts",
        ),
        reads=(),
        writes=(
            "sessions",
            "symbols",
            "companies",
            "membership",
            "prices",
            "entry_prices",
            "market_values",
            "index",
            "factors",
            "price_faults",
        ),
        version=4,
        shortcuts=("survivors_only",),
        shared=True,
    ),
    Stage(
        name="ticks",
        about="Read ticks and bars.",
        module="newsalpha.inputs.ticks.stage",
        settings=("ticks",),
        reads=("sessions",),
        writes=("ticks",),
        version=2,
        spark=True,
        shared=True,
        only_with="ticks",
    ),
    Stage(
        name="signals",
        about="Read scores of your own.",
        module="newsalpha.inputs.signals.stage",
        settings=("signals", "documents", "as_of", "entry", "shortcuts"),
        reads=("sessions", "companies", "membership"),
        writes=("signals",),
        version=3,
        shortcuts=("ignore_clock",),
        only_with="signals",
    ),
    Stage(
        name="ingest",
        about="Read the news files into the stories table.",
        module="newsalpha.inputs.news.stage",
        settings=("news", "ingest"),
        reads=("symbols", "sessions"),
        writes=("stories", "rejects", "files"),
        is_irreplaceable=True,
        added_versions=_added_format_versions,
        version=2,
        spark=True,
        shared=True,
        only_with="news",
    ),
    Stage(
        name="novelty",
        about="Score each story against the company's earlier ones.",
        module="newsalpha.corpus.novelty.stage",
        settings=("documents", "text", "novelty", "as_of", "entry", "shortcuts"),
        reads=("stories", "sessions", "companies", "membership"),
        writes=("story_words", "novelty"),
        version=2,
        shortcuts=("ignore_clock", "last_version"),
        spark=True,
        shared=True,
        only_with="novelty",
    ),
    Stage(
        name="documents",
        about="Filter, join and clean stories into documents.",
        module="newsalpha.corpus.documents.stage",
        settings=("documents", "text", "novelty", "as_of", "entry", "shortcuts"),
        reads=("stories", "sessions", "companies", "membership", "novelty"),
        writes=("mentions", "documents", "topics", "issuers"),
        version=4,
        shortcuts=("ignore_clock", "last_version"),
        spark=True,
        shared=True,
        only_with="news",
    ),
    Stage(
        name="annotate",
        about="Run Spark NLP or a Spark ML pipeline on the documents.",
        module="newsalpha.corpus.annotate.stage",
        settings=("annotator",),
        reads=("documents",),
        writes=("annotations",),
        version=1,
        spark=True,
        shared=True,
        only_with="annotator",
        spark_options=_annotator_options,
        explain_spark_failure=_missing_spark_nlp,
    ),
    Stage(
        name="labels",
        about="Label each document with the returns around it.",
        module="newsalpha.corpus.labels.stage",
        settings=("labels", "entry"),
        reads=("documents", "sessions", "prices", "index", "factors"),
        writes=("labels", "outcomes"),
        version=3,
        spark=True,
        shared=True,
        only_with="news",
    ),
    Stage(
        name="covariates",
        about="Note what else was known at each cut-off.",
        module="newsalpha.corpus.covariates.stage",
        settings=("entry",),
        reads=("documents", "topics", "novelty", "sessions", "prices", "index"),
        writes=("covariates",),
        version=1,
        spark=True,
        shared=True,
        only_with="news",
        implied=True,
    ),
    Stage(
        name="features",
        about="Write the time-ordered shards that training reads.",
        module="newsalpha.corpus.handoff.stage",
        settings=(),
        reads=("documents", "annotations", "labels"),
        writes=("features",),
        version=2,
        spark=True,
        shared=True,
        only_with="news",
    ),
    Stage(
        name="train",
        about="Fit the models on the past and predict what follows.",
        module="newsalpha.models.training.stage",
        settings=("split", "models", "text", "labels", "seed", "shortcuts"),
        reads=("features", "outcomes", "covariates", "sessions", "companies"),
        writes=("predictions",),
        version=4,
        shortcuts=("random_split", "upsample_first", "select_on_test"),
        model_titles=_model_titles,
        only_with="news",
    ),
    Stage(
        name="backtest",
        about="Trade the scores day by day, and sweep the rule.",
        module="newsalpha.trading.backtest.stage",
        settings=("backtest", "sweep", "entry", "shortcuts"),
        reads=(*_SCORES, *_MARKET, "membership", "market_values", "factors", "price_faults"),
        writes=_TRADING,
        version=4,
        shortcuts=("no_costs",),
        pool_facts=_pool_trials,
    ),
    Stage(
        name="intraday",
        about="Trade each signal within the day, on ticks or bars.",
        module="newsalpha.trading.intraday.stage",
        settings=("exchange", "intraday", "backtest", "as_of", "shortcuts"),
        reads=(*_SCORES, *_MARKET, "documents", "ticks"),
        writes=("fills",),
        version=3,
        spark=True,
        shortcuts=("nearest_tick", "no_costs"),
        only_with="intraday",
    ),
    Stage(
        name="events",
        about="Test the score, and study the returns around the news.",
        module="newsalpha.analysis.events.stage",
        settings=("backtest", "labels", "documents", "entry", "seed"),
        reads=(*_SCORES, *_MARKET, "membership", "documents", "topics", "price_faults"),
        writes=("event_study",),
        version=3,
        reads_facts=True,
        implied=True,
    ),
    Stage(
        name="slices",
        about="Find where the score works, and for how long.",
        module="newsalpha.analysis.slices.stage",
        settings=("documents", "entry"),
        reads=(*_SCORES, *_MARKET, "membership", "market_values", "documents", "topics", "covariates", "price_faults"),
        writes=("scored", "slices", "cumulative_effect"),
        version=1,
        implied=True,
    ),
    Stage(
        name="describe",
        about="Count the corpus, and the words of up and down.",
        module="newsalpha.analysis.describe.stage",
        settings=("labels",),
        reads=("sessions", "companies", "mentions", "documents", "features", "predictions"),
        writes=("corpus", "words"),
        version=1,
        only_with="news",
        implied=True,
    ),
    Stage(
        name="report",
        about="Write report.html and summary.json.",
        module="newsalpha.analysis.report.stage",
        settings=("name", "seed", "entry", "shortcuts"),
        reads=(
            "sessions",
            "companies",
            "membership",
            "factors",
            "files",
            "documents",
            "labels",
            "features",
            "covariates",
            *_SCORES,
            *_TRADING,
            "fills",
            "event_study",
            "slices",
            "cumulative_effect",
            "corpus",
            "words",
        ),
        writes=(),
        files=("summary.json", "report.html"),
        version=4,
        reads_facts=True,
    ),
)
PIPELINE = Pipeline(_STAGES)
