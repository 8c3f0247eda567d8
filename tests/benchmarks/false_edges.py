"""How often the verdict claims an edge in synthetic studies that have none.

    python -m tests.benchmarks.false_edges [STUDIES]

Each seed is a new archive and market. To spare the writing of tables, the stages' functions are called directly.
Costs are off, since they would hide false claims.
"""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from newsalpha import Study
from newsalpha.backtest import tables
from newsalpha.backtest.daily import Trader
from newsalpha.backtest.market import Market
from newsalpha.backtest.scores import Scores
from newsalpha.core.schemas import conform, padded
from newsalpha.documents.build import DocumentBuilder
from newsalpha.ingest.archive import read_archive
from newsalpha.labels.measures import Benchmarks, label_documents
from newsalpha.market.entry import entry_prices
from newsalpha.models.corpus import Corpus
from newsalpha.report.evaluation import evaluate
from newsalpha.report.performance import performance
from newsalpha.report.verdict import verdict
from newsalpha.settings import Backtest
from newsalpha.synth.world import Plan, World
from newsalpha.synth.write import write_world
from newsalpha.train.protocol import Protocol
from tests.helpers import arrow_table, new_york


def labelled_documents(study, folder):
    wanted = frozenset(study.table("symbols").symbol)
    stories = pa.concat_tables(
        items.stories for path in folder.glob("archive/*") for items in read_archive(str(path), wanted)
    )
    stories = conform(stories.append_column("source", pa.repeat("", len(stories))), "stories")
    market = arrow_table(study, "companies"), arrow_table(study, "membership")
    builder = DocumentBuilder(new_york(), *market, study.settings.documents, study.settings.text)
    documents = builder.build(stories)[1]
    benchmarks = Benchmarks.of(new_york(), arrow_table(study, "index"), arrow_table(study, "factors"))
    labels = label_documents(documents, entry_prices(study, "close"), benchmarks, study.settings.labels)
    texts = documents.select(["document_id", "known_at", "text"]).rename_columns({"text": "tokens"})
    return padded(labels.join(texts, "document_id").sort_by("document_id").sort_by("session"), "features")


def outcome(seed):
    """The evaluation, the backtest and the verdict of one study."""
    world, free = (
        World(Plan(items=3000, signal=0, seed=seed, months=12, companies=20)),
        Backtest(cost_bps=0, borrow_bps=0),
    )
    with tempfile.TemporaryDirectory() as folder:
        study = Study.load(write_world(Path(folder), world)).run("market")
        training = Protocol(Corpus.of(labelled_documents(study, Path(folder))), new_york(), study.settings).run()
        predictions = training.predictions.filter(pc.field("headline")).to_pandas(date_as_object=False)
        scores = Scores.of_predictions(predictions)
        book = Trader(scores, Market.of(study, "close", scores.rows)).trade(free)
    evaluation = evaluate(predictions, [fold["majority"] for fold in training.folds], seed)
    backtest = performance(tables.returns(book).to_pandas(), tables.trades_and_profits(book)[0].to_pandas(), seed)
    return evaluation, backtest, verdict(evaluation, backtest, [])


def tally(studies):
    evaluations, backtests, verdicts = zip(*map(outcome, range(studies)), strict=True)
    return {
        "edges claimed": sum(one["edge"] for one in verdicts),
        "correlation intervals without zero": sum(
            not low < 0 < high for low, high in (e["forward_ic_interval"] for e in evaluations)
        ),
        "alpha intervals without zero": sum(
            not low < 0 < high for low, high in (b["net"]["alpha_interval_bps"] for b in backtests)
        ),
        "fewest trades": min(backtest["trades"] for backtest in backtests),
    }


if __name__ == "__main__":
    print(tally(int(sys.argv[1]) if sys.argv[1:] else 500))
