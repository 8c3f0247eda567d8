"""A pretrained classifier, embeddings and a small prompted model beside the default, as a Markdown table.

    python -m tests.benchmarks.language_models OUT [--companies N]

The study is conf/reuters-headlines.yaml, on the news of a random sample of its companies. All models are judged on the
same documents. The last row is the default model as fitted to every company's news, on those documents too.
"""

import argparse
from pathlib import Path

import pandas as pd

from newsalpha import Study
from newsalpha.analysis.report.evaluation import forward_correlation
from newsalpha.core.statistics.estimates import LEVEL
from tests.benchmarks.pretrained import CLASSIFIER
from tests.helpers import DATA, ROOT

STUDY = ROOT / "conf" / "reuters-headlines.yaml"
PRETRAINED = {"name": "pretrained", "encoder": CLASSIFIER, "max_tokens": 128, "twin": False}
MODELS = [
    "stack",
    PRETRAINED,
    {"name": "ridge", "label": "embeddings", "max_tokens": 128, "twin": False},
    {"name": "llm", "model": "google/flan-t5-small", "max_characters": 400, "twin": False},
    {"name": "stack", "label": "stack_with_pretrained", "inputs": PRETRAINED},
]


def sampled_study(out, companies):
    news = pd.read_parquet(DATA / "reuters-headlines/news.parquet")
    chosen = news.symbol.drop_duplicates().sort_values().sample(companies, random_state=0)
    path = out / f"news-of-{companies}.parquet"
    if not path.exists():
        out.mkdir(parents=True, exist_ok=True)
        news[news.symbol.isin(chosen)].to_parquet(path, index=False)
    return Study.load(STUDY, out / "sample", {"models": MODELS, "news.0.path": str(path)})


def rows_tested(study):
    return study.run(until="train", progress=True).table("predictions").query("part == 'test' and label.notna()")


def table_row(title, rows):
    ic = forward_correlation(rows, 0, LEVEL)
    accuracy = (rows.predicted == rows.label).mean()
    interval = f"{ic.value:+.3f} ({ic.low:+.3f}, {ic.high:+.3f})" if ic.low is not None else ""
    return f"| `{title}` | {100 * accuracy:.1f} | {interval} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("out", type=lambda path: Path(path).absolute())
    parser.add_argument("--companies", type=int, default=50)
    given = parser.parse_args()
    by_model = dict(list(rows_tested(sampled_study(given.out, given.companies)).groupby("model")))
    by_model["stack, fitted to all news"] = rows_tested(Study.load(STUDY, given.out / "all")).query("model == 'stack'")
    shared = set.intersection(*(set(rows.document_id) for rows in by_model.values()))
    print(
        f"{len(shared):,} of the sample's {len(by_model['zero_r']):,} test documents have a score from every model.\n"
    )
    print(f"| model | accuracy, % | forward correlation ({LEVEL:.0%} interval) |\n|---|---|---|")
    for title, rows in by_model.items():
        print(table_row(title, rows[rows.document_id.isin(shared)]))
