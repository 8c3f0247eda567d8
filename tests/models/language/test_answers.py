from dataclasses import dataclass

import numpy as np
import pytest

from newsalpha.errors import InputError
from newsalpha.models.language import answers as module
from newsalpha.models.language.answers import Answers
from newsalpha.models.language.question import Question, answered


class Number(Question):
    """Answers a text with the number that it spells, and with its negative."""

    texts_per_job = 7
    model_name = digest = "number"

    def ask(self, texts):
        numbers = np.array(texts, float)
        return answered(texts, np.column_stack([numbers, -numbers]), tokens=len(texts))


@dataclass
class Cluster:
    """Stands in for an engine that is on Spark, and counts its jobs."""

    jobs: int = 0

    def prefers_spark(self, size):
        return True

    def run(self, function, jobs, size):
        self.jobs += len(jobs)
        return [function(job) for job in reversed(jobs)]


def test_runs_that_share_a_table_get_each_texts_own_answer_and_ask_it_once(tmp_path):
    rng = np.random.default_rng(0)
    runs = [Answers(str(tmp_path)), Answers(str(tmp_path))]
    asked = set()
    for turn in range(8):
        numbers = rng.integers(0, 400, 100)
        asked |= set(numbers)
        values = runs[turn % 2].of(Number(), [str(number) for number in numbers])
        np.testing.assert_array_equal(values, np.column_stack([numbers, -numbers]))
    assert sum(run.spent["number"].calls for run in runs) == len(asked)


@pytest.mark.parametrize(("has_torch", "jobs"), [(True, 2 + 3), (False, 2)])
def test_executors_do_the_work_if_they_have_the_libraries(tmp_path, monkeypatch, has_torch, jobs):
    monkeypatch.setattr(module, "_is_installed", lambda _: has_torch)
    cluster = Cluster()
    answers = Answers(str(tmp_path), cluster)
    assert answers.of(Number(), [str(number) for number in range(20)])[:, 0].tolist() == list(range(20))
    assert (cluster.jobs, bool(answers.notices)) == (jobs, not has_torch)


def test_a_damaged_file_is_named(tmp_path):
    Answers(str(tmp_path)).of(Number(), ["1"])
    [path] = tmp_path.rglob("*.parquet")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{path.name}: the file is damaged"):
        Answers(str(tmp_path)).of(Number(), ["1"])
