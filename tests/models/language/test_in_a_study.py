"""Pretrained and prompted models in whole studies, on a small synthetic archive."""

import shutil
from collections import Counter
from datetime import date
from itertools import count

import numpy as np
import pandas as pd
import pytest

from newsalpha import Study
from newsalpha.errors import InputError
from newsalpha.models.training.facts import TrainingFacts
from newsalpha.tools.setup.check import check_study
from newsalpha.tools.synth.write import write_synthetic
from tests.helpers import study_file
from tests.models.language.conftest import save_classifier
from tests.models.language.mock_server import by_its_words, saying

SPLIT = {"test_from": "2019-10-10", "refit_sessions": 30}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    path = write_synthetic(tmp_path_factory.mktemp("small"), 1200, 0.6, seed=1, months=8, companies=12)
    return Study.load(path).run(until="features")


@pytest.fixture
def study_of(prepared, tmp_path):
    shutil.copytree(prepared.out, tmp_path / "out")

    def load(*models, **overrides):
        return Study.load(study_file(prepared), tmp_path / "out", {"models": models, "split": SPLIT, **overrides})

    return load


def fits_of(study, title):
    return [fold.models[title] for fold in study.facts_of("predictions", TrainingFacts).folds]


def test_check_foretells_the_calls_and_nothing_is_asked_twice(study_of, server):
    study = study_of(server.entry, {"name": "stack", "inputs": server.entry})
    said = "\n".join(check_study(study.settings, study))
    assert (server.prompts, "scores by token probabilities" in said) == ([], True)
    study.run(until="train")
    calls = len(server.prompts)
    assert f"{calls} to make" in said
    assert max(Counter(server.prompts).values()) == 1

    other = study_of(server.entry, seed=1, split={**SPLIT, "refit_sessions": 20}).run(until="train")
    assert "0 to make" in "\n".join(check_study(other.settings, other))
    assert len(server.prompts) == calls
    scores = other.table("predictions").query("model == 'llm'").score
    assert set(scores.round(4)) == {-0.7778, 0.7778}  # traded as it is


def test_a_budget_that_is_too_small_fails_check_and_the_run_before_any_call(study_of, server):
    study = study_of(server.entry | {"budget_calls": 50})
    for attempt in (lambda: list(check_study(study.settings, study)), study.run):
        with pytest.raises(InputError, match="budget_calls allows 50"):
            attempt()
    assert server.prompts == []


def test_an_unanswered_document_is_counted_and_neither_predicted_nor_traded(study_of, server):
    numbers = count()
    server.reply = lambda prompt: saying("Well") if next(numbers) % 12 == 0 else by_its_words(prompt)
    study = study_of(server.entry | {"twin": False, "max_failed_share": 0.2}).run()
    rows = study.table("predictions").groupby("model").size()
    assert sum(fit.unanswered for fit in fits_of(study, "llm")) == rows["zero_r"] - rows["llm"] > 10
    assert study.table("predictions").score.notna().all()
    assert all(np.isfinite(fit.validation_log_loss) for fit in fits_of(study, "llm"))


def test_too_many_unreadable_answers_stop_the_run_early_and_each_time(study_of, server):
    server.reply = lambda _: saying("Well")
    for _ in range(2):
        with pytest.raises(InputError, match="128 of 128 texts have no readable answer"):
            study_of(server.entry).run()
    assert len(server.prompts) == 128


def test_the_twin_is_the_score_with_the_name_masked_or_shown(study_of, server, prepared):
    names = [name.split()[0].lower() for name in prepared.table("companies").name]
    server.reply = lambda prompt: saying("positive" if any(name in prompt.lower() for name in names) else "negative")
    study = study_of(server.entry, server.entry | {"label": "masked", "masked": True}).run(until="train")
    test = study.table("predictions").query("part == 'test'").set_index(["model", "document_id"])
    named, masked = test.loc["llm"], test.loc["masked"]
    assert (named.score == 1).all()
    assert (masked.score == -1).mean() > 0.7  # the rest name another company too
    assert named.twin_score.equals(masked.score)
    assert masked.twin_score.equals(named.score)
    assert [fits_of(study, title)[0].is_masked for title in ("llm", "masked")] == [False, True]
    assert test.loc["zero_r"].twin_score.isna().all()

    again = study_of(server.entry).run(until="train")  # which keeps the fits
    assert again.table("predictions").query("model == 'llm'").twin_score.dropna().tolist() == named.twin_score.tolist()


def test_each_fold_takes_the_newest_vintage_from_before_its_test(study_of, encoder, classifier, tmp_path):
    newer = save_classifier(tmp_path / "newer", encoder, seed=1)
    dated = {"name": "pretrained", "max_tokens": 16, "vintages": {"2019-10-31": classifier, "2019-11-20": newer}}
    embeddings = {"name": "ridge", "encoder": encoder, "max_tokens": 16}
    study = study_of(dated, {"name": "stack", "inputs": dated}, embeddings).run(until="train")
    folds = study.facts_of("predictions", TrainingFacts).folds
    assert [fold.test.first_session for fold in folds[:2]] == [date(2019, 10, 11), date(2019, 11, 21)]
    for title in ("pretrained", "stack"):
        first, second, *_ = fits_of(study, title)
        # None ends before the first fold, whose first weeks are then exposed.
        assert (first.knows_until, second.knows_until) == (date(2019, 10, 31), date(2019, 11, 20))
        assert (first.pretrained[0].name, second.pretrained[0].name) == (classifier, newer)
    assert (fits_of(study, "ridge")[0].knows_until, fits_of(study, "prices")[0].knows_until) == (date.today(), None)
    assert study.table("predictions").query("model == 'ridge' and part == 'test'").twin_score.notna().all()


def test_studies_that_share_a_store_share_their_answers(prepared, server, tmp_path):
    overrides = {"models": [server.entry], "split": SPLIT, "store": str(tmp_path / "store")}
    first = Study.load(study_file(prepared), tmp_path / "a", overrides).run(until="train")
    calls = len(server.prompts)
    second = Study.load(study_file(prepared), tmp_path / "b", overrides).run(until="train")
    assert len(server.prompts) == calls > 0
    pd.testing.assert_frame_equal(first.table("predictions"), second.table("predictions"))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "llm", "prompt": "Good?"}, "where the news goes"),
        ({"name": "llm", "answers": {"very good": 1, "bad": -1}}, "single words"),
        ({"name": "llm", "server": "localhost:80"}, "an address such as"),
        ({"name": "llm", "server": "http://localhost/v1"}, "needs `model`"),
        ({"name": "llm", "server": "http://me:made-up@localhost", "model": "m"}, "keep the key out of the address"),
        ({"name": "logistic", "inputs": "pretrained"}, "belongs to the model `stack`"),
        ({"name": "stack", "inputs": "tone"}, "an input is `pretrained` or `llm`"),
        ({"name": "stack", "inputs": {"name": "llm", "seeds": 2}}, "takes no `seeds`"),
        ({"name": "stack", "vintages": {"2019-01-01": "a"}}, "belongs to a model that has an `encoder`"),
        ({"name": "bert", "encoder": "a", "vintages": {"2019-01-01": "a"}}, "takes the place of `encoder`"),
        ({"name": "logistic", "masked": True}, "need `features: sentences`"),
    ],
)
def test_a_wrong_entry_is_refused_when_the_study_is_loaded(prepared, entry, message):
    with pytest.raises(InputError, match=message) as raised:
        Study.load(study_file(prepared), overrides={"models": [entry]})
    assert "made-up" not in str(raised.value)
