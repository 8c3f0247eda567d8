import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from newsalpha.train.tfidf import WordTfidf

TEXTS = st.lists(
    st.lists(st.sampled_from(["a", "bb", "ö", "dd", "longerthaneight"]), max_size=12).map(" ".join),
    min_size=3,
    max_size=12,
)


def test_the_published_example():
    tfidf = WordTfidf(ngrams=1)
    matrix = tfidf.fit_transform(
        ["stock best perform stock week", "fed increase interest rate week", "morgan stanley increase price target"]
    )
    first = {term: value for term, value in zip(tfidf.terms_, matrix.toarray()[0], strict=True) if value}
    assert first == pytest.approx({"stock": 0.78, "best": 0.39, "perform": 0.39, "week": 0.297}, abs=0.002)


@given(TEXTS, TEXTS, st.integers(1, 4), st.integers(1, 2), st.sampled_from([1.0, 0.8]))
def test_it_equals_scikit_learn(training, later, ngrams, min_df, max_df):
    training, later = [*training, "zz", "zz"], [*later, "unseen a bb"]
    ours = WordTfidf(ngrams, None, min_df, max_df).fit(training)
    theirs = TfidfVectorizer(ngram_range=(1, ngrams), min_df=min_df, max_df=max_df, token_pattern=r"\S+").fit(training)
    assert ours.terms_ == theirs.get_feature_names_out().tolist()
    np.testing.assert_allclose(ours.transform(later).toarray(), theirs.transform(later).toarray(), atol=1e-12)


@given(TEXTS, st.integers(1, 15), st.sampled_from([1.0, 0.6]))
def test_the_commonest_terms_are_kept_and_ties_go_by_spelling(texts, most, max_df):
    texts = [*texts, "zz"]
    counter = CountVectorizer(ngram_range=(1, 3), max_df=max_df, token_pattern=r"\S+")
    totals = np.asarray(counter.fit_transform(texts).sum(axis=0)).ravel()
    ranked = sorted(zip(-totals, counter.get_feature_names_out(), strict=True))
    assert WordTfidf(3, most, 1, max_df).fit(texts).terms_ == sorted(term for _, term in ranked[:most])
