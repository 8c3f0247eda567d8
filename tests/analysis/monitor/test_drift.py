"""The measures against slow and obvious versions, and the tests on feeds whose truth is known."""

from itertools import combinations

import numpy as np
import pytest

from newsalpha.analysis.monitor import drift, measures
from newsalpha.analysis.monitor.alarms import Watch
from tests.benchmarks.false_alarms import KINDS, sessions_to_alarms


def test_the_vocabularys_distance_is_a_mean_over_pairs_of_texts_from_different_sessions():
    random = np.random.default_rng(0)
    texts = [random.random((random.integers(1, 4), 5)) + (session >= 30) for session in range(40)]
    usual = np.concatenate(texts[:30]).mean(axis=0)
    pairs = [(a - usual) @ (b - usual) for one, other in combinations(texts[30:], 2) for a in one for b in other]
    found = measures.vocabulary(np.array([day.sum(axis=0) for day in texts]), np.array(list(map(len, texts))))
    assert found[-1] == pytest.approx(np.sqrt(np.mean(pairs) / (usual @ usual)))


@pytest.mark.parametrize(("change", "alarm"), [("half the companies", "coverage"), ("other words", "vocabulary")])
def test_a_change_of_a_seasonal_feed_raises_its_alarm_within_a_month(change, alarm):
    assert sessions_to_alarms(KINDS["30 stocks, 15 a day"], seed=0, change=change)[alarm] <= 20


def test_an_alarm_stands_until_it_lapses_or_has_been_dealt_with():
    days = np.datetime64("2020-01-01") + np.arange(400)
    values = np.random.default_rng(0).normal(0, 0.1, 400)
    values[380:390] = 3

    def raised_on(standing_from, since=0):
        watch = Watch(first=days[max(300, since)], dealt_with_before=days[since], standing_from=days[standing_from])
        return drift.judge("score_level", days, values, watch)[0].raised_on

    assert raised_on(standing_from=370) == days[380]
    assert raised_on(standing_from=390) is None
    assert raised_on(standing_from=370, since=383) is None
