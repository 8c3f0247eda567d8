"""Scoring the stories in tasks. Each has a run of months, and first reads back for its companies' last stories."""

import sys
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa

from newsalpha.corpus.jobs import consecutive_groups
from newsalpha.corpus.novelty.scores import History
from newsalpha.engine.context import Context
from newsalpha.engine.writers import Outputs
from newsalpha.storage.files import Piece, read_pieces
from newsalpha.storage.parts import Part, batched, content_digest


def score_months(context: Context, stories: int) -> None:
    """Write the novelty table from the story_words that the stage has, from the first month that has changed on."""
    months = context.written_pieces("story_words")
    kept = _scores_that_stand(context)
    context.add(kept)
    # Reading back may reach the first month, so the jobs are as few as keep the cores busy.
    jobs = list(consecutive_groups(range(len(kept), len(months)), lambda month: months[month].size, sys.maxsize))
    score = partial(_score, months=months, stories=stories, outputs=context.outputs)
    for parts in context.engine.run(score, jobs, lambda job: sum(months[month].size for month in job)):
        context.add(parts)


def _scores_that_stand(context: Context) -> list[Part]:
    """List the last run's months of scores up to the first whose words are new, gone or changed."""
    last = context.previous
    if last is None:
        return []
    damaged = last.damaged_keys("novelty")
    digests = {part.key: part.digest for part in context.written("story_words")}
    kept = []
    for now, then, scores in zip(digests.items(), last.parts("story_words"), last.parts("novelty"), strict=False):
        if now != (then.key, then.digest) or scores.key in damaged:
            break
        kept.append(scores)
    return kept


def _score(job: Sequence[int], months: Sequence[Piece], stories: int, outputs: Outputs) -> list[Part]:
    own = [months[month] for month in job]
    of_months = [read_pieces("story_words", [piece], ["company"])["company"].unique() for piece in own]
    first_day = date.fromisoformat(f"{own[0].key}-01")
    history = History.before(first_day, months[: job[0]], pa.chunked_array(of_months).unique(), stories)
    parts = []
    for piece in own:
        scores = pa.concat_tables(history.score(rows) for rows in _whole_sessions(piece))
        writer = outputs.part("novelty", str(piece.key))
        writer.write(scores)
        parts += writer.close(content_digest(scores))
    return parts


def _whole_sessions(month: Piece) -> Iterator[pa.Table]:
    """Stream a month's stories so that no session is split between two tables."""
    batches = batched(month.stream())
    waiting = next(batches)
    for batch in batches:
        days = waiting["session"].to_numpy()
        last_session_start = int(np.searchsorted(days, days[-1]))
        if last_session_start:
            yield waiting.slice(0, last_session_start)
        waiting = pa.concat_tables([waiting.slice(last_session_start), batch])
    yield waiting
