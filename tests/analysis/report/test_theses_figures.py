"""Figures that the theses report, on the synthetic study."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from newsalpha.storage.schemas.columns import CLASSES


def test_the_scores_by_confidence_agree_with_scikit_learn(planted):
    rows = planted.table("predictions").query("headline and part == 'test'").dropna(subset="label")
    by_confidence = planted.summary()["evaluation"]["by_confidence"]
    assert len(by_confidence) > 1
    for found in by_confidence:
        sure = rows[rows[["p_down", "p_stable", "p_up"]].max(axis=1) >= found["confidence"]]
        precision, recall, *_ = precision_recall_fscore_support(
            sure.label, sure.predicted, labels=CLASSES, zero_division=0
        )
        assert found["confusion"] == confusion_matrix(sure.label, sure.predicted, labels=CLASSES).tolist()
        assert [found["classes"][name]["precision"] for name in CLASSES] == pytest.approx(precision)
        assert [found["classes"][name]["recall"] for name in CLASSES] == pytest.approx(recall)


def test_the_quantiles_of_length_agree_with_numpy(planted):
    lengths = planted.table("documents").text.str.split().str.len()
    quantiles = planted.summary()["corpus"]["length"]["quantiles"]
    assert list(quantiles.values()) == np.quantile(lengths, list(map(float, quantiles)), method="inverted_cdf").tolist()
