"""TF-IDF and the character grid beside scikit-learn, on real text, with equal results.

python -m tests.benchmarks.features [tfidf] [grid] [--documents N]

Each takes about a minute. The grid has 200 documents unless N is given, and TF-IDF has all.
"""

import argparse
import multiprocessing
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline

from newsalpha.models import Logistic, Ngrams
from newsalpha.models.corpus import Corpus
from newsalpha.models.entries import grid_points
from newsalpha.models.training.search import cross_scores
from tests.benchmarks import real_text

CASES = {
    "characters 4-9": (
        real_text.wire_stories,
        Ngrams("characters", (4, 9)),
        TfidfVectorizer(analyzer="char", ngram_range=(4, 9), dtype=np.float32),
    ),
    "words 1-3": (
        real_text.company_days,
        Ngrams("words", (1, 3)),
        TfidfVectorizer(ngram_range=(1, 3), token_pattern=r"\S+", lowercase=False, dtype=np.float32),
    ),
}
GRID = {"ngrams": [(2, 7), (3, 8), (4, 9)], "max_df": [1.0, 0.8], "min_df": [1, 50], "C": [0.001, 1, 4]}
GRID_DOCUMENTS = 200


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # above what the process had before
    matrix: object
    terms: np.ndarray | None


def megabytes(field):
    return next(
        int(line.split()[1]) / 1024
        for line in Path("/proc/self/status").read_text().splitlines()
        if line.startswith(field)
    )


def measure(vectorizer, texts):
    """Run this in a process of its own."""
    vectorizer.fit_transform(texts[:50])
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, started = megabytes("VmRSS"), time.perf_counter()
    matrix = vectorizer.fit_transform(texts)
    seconds = time.perf_counter() - started
    peak = megabytes("VmHWM") - before
    terms = None if isinstance(vectorizer, Pipeline) else vectorizer.get_feature_names_out()
    return Measured(seconds, peak, matrix, terms)


def best_of_three(pool, vectorizer, texts):
    return min((pool.apply(measure, (vectorizer, texts)) for _ in range(3)), key=lambda one: one.seconds)


def hashing_like(exact):
    """Return scikit-learn's fastest TF-IDF. It keeps no vocabulary, and some of its terms share a column."""
    shared = HashingVectorizer().get_params().keys() & exact.get_params().keys()
    settings = {name: getattr(exact, name) for name in shared} | {"norm": None, "alternate_sign": False}
    return make_pipeline(HashingVectorizer(**settings), TfidfTransformer())


def tfidf(documents):
    for name, (load, ngrams, exact) in CASES.items():
        texts = load()[:documents]
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            ours, hashed = (best_of_three(pool, vectorizer, texts) for vectorizer in (ngrams, hashing_like(exact)))
            theirs = pool.apply(measure, (exact, texts))
        order = np.argsort(ours.terms)
        assert (ours.terms[order] == theirs.terms).all()
        assert abs(ours.matrix[:, order] - theirs.matrix).max() < 1e-5
        assert 0.98 * ours.matrix.nnz < hashed.matrix.nnz <= ours.matrix.nnz
        print(f"{name}: {len(texts):,} texts, {sum(map(len, texts)) / 1e6:.1f} MB, {len(order):,} terms")
        print(f"  newsalpha {ours.seconds:.2f} s, {ours.megabytes:.0f} MB")
        for title, peer in {"TfidfVectorizer": theirs, "HashingVectorizer with TfidfTransformer": hashed}.items():
            lead = peer.seconds / ours.seconds
            print(f"  {title} {peer.seconds:.2f} s, {peer.megabytes:.0f} MB: {lead:.1f}x", flush=True)


def our_grid(texts, labels, splits):
    candidates = [
        Logistic(features="characters", max_features=None, class_weight=None, **point) for point in grid_points(GRID)
    ]
    accuracies = np.zeros(len(candidates))
    for scored in cross_scores(candidates, Corpus.of(texts), [labels], splits):
        _, test = splits[scored.fold]
        accuracy = (scored.scores.argmax(axis=1) == labels[test]).mean()
        accuracies[scored.candidate] += accuracy / len(splits)
    return accuracies


def grid(documents):
    texts, labels = (column[: documents or GRID_DOCUMENTS] for column in real_text.press_releases())
    splits = list(KFold(5).split(texts))
    our_grid(texts[:100], labels[:100], list(KFold(2).split(texts[:100])))
    started = time.perf_counter()
    ours = our_grid(texts, labels, splits)
    our_seconds = time.perf_counter() - started
    print(f"grid: newsalpha {our_seconds:.1f} s", flush=True)

    names = {"ngrams": "tfidf__ngram_range", "max_df": "tfidf__max_df", "min_df": "tfidf__min_df", "C": "model__C"}
    pipeline = Pipeline(
        [("tfidf", TfidfVectorizer(analyzer="char", dtype=np.float32)), ("model", LogisticRegression(max_iter=200))]
    )
    points = [{names[key]: [value] for key, value in point.items()} for point in grid_points(GRID)]
    started = time.perf_counter()
    theirs = (
        GridSearchCV(pipeline, points, cv=splits, n_jobs=-1, refit=False)
        .fit(texts, labels)
        .cv_results_["mean_test_score"]
    )
    their_seconds = time.perf_counter() - started
    print(
        f"  {len(texts)} texts, {len(points)} settings, 5 folds; GridSearchCV {their_seconds:.1f} s: "
        f"{their_seconds / our_seconds:.1f}x"
    )
    print(f"  accuracies differ by at most {np.abs(ours - theirs).max():.4f}")
    assert np.abs(ours - theirs).max() < max(0.01, 3 / len(texts))  # the solvers' tolerance may turn a document or two


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["tfidf", "grid"])
    parser.add_argument("--documents", type=int)
    options = parser.parse_args()
    for part in options.parts:
        {"tfidf": tfidf, "grid": grid}[part](options.documents)
