"""Getting answers: from the table where it has them, and from the model otherwise."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from newsalpha.core.batching import in_groups
from newsalpha.core.processes import process_count
from newsalpha.engine.tasks import Engine
from newsalpha.errors import InputError
from newsalpha.models.language.question import Question, Usage
from newsalpha.models.language.table import StoredAnswers, keys_of, store

Batches = Callable[[], Iterable[Sequence[str]]]  # gives the same texts each time that it is called

_CHARACTERS_PER_SPARK_JOB = 256 << 20  # what the driver holds at once
_FAILURES_ALWAYS_ALLOWED = 20  # so that a few early ones do not pass for a high share


class Estimate(NamedTuple):
    """What answering some texts will take."""

    needed: Usage  # for the distinct texts that the table lacks; its tokens are a guess
    kept: int  # the distinct texts that it has
    failed: int  # those among them without an answer


class _JobResult(NamedTuple):
    usage: Usage
    failed: int
    fault: str | None


class Answers:
    """One run's use of the answers table in `folder`. Several threads may share it.

    With an `engine` that is on Spark, local models run on the executors.
    """

    def __init__(self, folder: str, engine: Engine | None = None, may_call_servers: bool = True) -> None:
        self._folder = folder
        self._engine = engine
        self._may_call_servers = may_call_servers
        self._stored: dict[str, StoredAnswers] = {}
        self._lock = threading.RLock()
        self.spent: dict[str, Usage] = defaultdict(Usage)  # by the model's name
        self.notices: list[str] = []

    @classmethod
    def temporary(cls, may_call_servers: bool = True) -> "Answers":
        """Use a table that lasts as long as this process, for a model outside any study."""
        return cls(_temporary_folder().name, may_call_servers=may_call_servers)

    def of(self, question: Question, texts: Sequence[str]) -> np.ndarray:
        """Return a row of values for each of one or more texts. It is NaN where the model failed to answer."""
        keys = keys_of(texts)
        with self._lock:
            stored = self._stored_for(question)
            if (stored.rows_of(keys) < 0).any():
                self.fill(question, lambda: [texts])
            return stored.values(stored.rows_of(keys))

    def estimate(self, question: Question, batches: Batches) -> Estimate:
        """Count what `fill` would ask, and ask nothing."""
        with self._lock:
            stored = self._stored_for(question)
            stored.refresh()
            rows = [np.empty(0, int)]
            tokens = [question.expected_tokens(text) for text in _new_texts(stored, batches, found_rows=rows)]
            kept = np.unique(np.concatenate(rows))
            return Estimate(Usage(len(tokens), sum(tokens)), kept=len(kept), failed=stored.count_failed(kept))

    def fill(self, question: Question, batches: Batches, max_failed_share: float = 1) -> None:
        """Ask about each distinct text that the table lacks. Each job's answers are stored as soon as it ends."""
        with self._lock:
            before = self.estimate(question, batches)
            self.require_affordable(question, before.needed)
            asked = before.kept
            failed = before.failed
            _require_few_failures(question, failed, asked, max_failed_share)
            if before.needed.calls == 0:
                return
            stored = self._stored_for(question)
            jobs = in_groups(_new_texts(stored, batches, found_rows=[]), lambda _: 1, question.texts_per_job)
            for result in self._results(question, jobs):
                self.spent[question.model_name] += result.usage
                if result.fault:
                    raise InputError(f"{result.fault} The answers so far are kept, and a rerun goes on from them.")
                asked += result.usage.calls
                failed += result.failed
                _require_few_failures(question, failed, asked, max_failed_share)
            stored.refresh()

    def require_affordable(self, question: Question, needed: Usage) -> None:
        """Refuse calls that would take this run past the question's budget, or that it may not make."""
        if needed.calls == 0:
            return
        name = question.model_name
        if question.is_remote and not self._may_call_servers:
            raise InputError(f"{name}: its server is not called from here.")
        if question.is_remote and process_count() > 1:
            raise InputError(f"{name}: each process of torchrun would call the server. Run `train` without it.")
        total = self.spent[name] + needed
        budget = question.budget
        for unit, wanted, allowed in (("calls", total.calls, budget.calls), ("tokens", total.tokens, budget.tokens)):
            if allowed is not None and wanted > allowed:
                raise InputError(
                    f"{name}: this run needs {wanted:,} {unit} or more, and budget_{unit} allows {allowed:,}. "
                    "Raise it, or choose fewer documents."
                )

    def _stored_for(self, question: Question) -> StoredAnswers:
        return self._stored.setdefault(question.digest, StoredAnswers(self._folder, question))

    @cached_property
    def _executors_can_help(self) -> bool:
        """torch is too large to be shipped with the other libraries, so the executors may lack it."""
        if self._engine is None or not self._engine.prefers_spark(size=0):
            return False
        can_help = all(self._engine.run(_is_installed, ["torch", "transformers"], len))
        if not can_help:
            self.notices.append("Pretrained models ran on the driver, since the executors lack torch or transformers.")
        return can_help

    def _results(self, question: Question, jobs: Iterable[list[str]]) -> Iterator[_JobResult]:
        """Run the jobs on Spark's executors, or here one by one, since torch uses all cores for each."""
        run_job = partial(_ask_and_store, folder=self._folder, question=question)
        # A server is called from the driver alone, which keeps its key there and `concurrency` true.
        if self._engine and not question.is_remote and self._executors_can_help:
            for some in in_groups(jobs, _characters, _CHARACTERS_PER_SPARK_JOB):
                yield from self._engine.run(run_job, some, _characters)
            return
        for job in jobs:
            # Checked again, since the tokens that were really spent may be more than was guessed.
            self.require_affordable(question, Usage(len(job), sum(map(question.expected_tokens, job))))
            yield run_job(job)


def _is_installed(library: str) -> bool:
    return find_spec(library) is not None


def _ask_and_store(texts: list[str], folder: str, question: Question) -> _JobResult:
    replies = question.ask(texts)
    store(folder, question, replies)
    return _JobResult(replies.usage, failed=sum(map(bool, replies.failures)), fault=replies.fault)


def _new_texts(stored: StoredAnswers, batches: Batches, found_rows: list[np.ndarray]) -> Iterator[str]:
    """Yield each text that the table lacks, once, and add the rows of the others to `found_rows`."""
    seen = set()
    for texts in batches():
        keys = keys_of(texts)
        rows = stored.rows_of(keys)
        found_rows.append(rows[rows >= 0])
        for place in np.flatnonzero(rows < 0).tolist():
            if keys[place] not in seen:
                seen.add(keys[place])
                yield texts[place]


def _characters(texts: list[str]) -> int:
    return sum(map(len, texts))


def _require_few_failures(question: Question, failed: int, asked: int, max_share: float) -> None:
    are_too_many = failed > max(max_share * asked, _FAILURES_ALWAYS_ALLOWED)
    have_all_failed = failed == asked > 0 and max_share < 1
    if are_too_many or have_all_failed:
        raise InputError(
            f"{question.model_name}: {failed:,} of {asked:,} texts have no readable answer, more than "
            "max_failed_share allows. A reply must begin with one of `answers`: check those, the `prompt` and "
            "`max_characters`. The answers table has the cause of each failure."
        )


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="newsalpha-answers-")
