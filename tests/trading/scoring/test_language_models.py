"""Pretrained and prompted models score a day as they did in the backtest."""

import pytest

from newsalpha import InputError, Study
from newsalpha.tools.synth.write import write_synthetic
from tests.models.language.conftest import save_classifier
from tests.models.language.mock_server import MockServer, by_its_words, saying

SESSION = "2019-12-10"
AS_OF = "2019-12-09T23:00:00Z"
LATER = "2019-12-10T23:00:00Z"


@pytest.fixture
def path(tmp_path):
    return write_synthetic(tmp_path, 1500, 0.6, seed=1, months=4, companies=12)


def assert_scores_are_the_backtests(table, study):
    predictions = study.run("train").table("predictions").query("headline and part == 'test'")
    expected = predictions[predictions.session.astype(str) == SESSION].set_index("company").score
    assert table.set_index("company").score.dropna().to_dict() == pytest.approx(expected.to_dict(), abs=1e-4)
    assert expected.nunique() > 1


def test_a_pretrained_classifier(path, tmp_path, encoder):
    models = {"models": [{"name": "pretrained", "encoder": save_classifier(tmp_path / "classifier", encoder)}]}
    Study.load(path, overrides=models | {"as_of": AS_OF}).run("train")
    study = Study.load(path, overrides=models)
    assert_scores_are_the_backtests(study.score(session=SESSION), study)


def test_a_prompted_model_is_asked_once_and_a_missing_answer_is_never_a_score(path, tmp_path):
    with MockServer() as server:
        Study.load(path, overrides={"models": [server.entry], "as_of": AS_OF}).run("train")
        study = Study.load(path, overrides={"models": [server.entry]})

        def by_length(prompt):
            return saying("positive", {"positive": 0.1 + len(prompt) % 70 / 100, "negative": 0.1})

        def but_for_news(prompt):
            return saying("I cannot tell.") if "News:" in prompt else by_its_words(prompt)

        server.reply = by_length
        table = study.score(session=SESSION)
        asked = len(server.prompts)
        assert study.score(session=SESSION).equals(table)
        assert len(server.prompts) == asked

        server.reply = but_for_news
        with pytest.raises(InputError, match="failed to answer"):
            study.score(session="2019-12-12", to=tmp_path / "targets")
        assert not list(tmp_path.glob("targets/*.csv"))
        assert study.score(session="2019-12-12", force=True).score.count() == 0

        server.reply = by_length
        assert_scores_are_the_backtests(table, Study.load(path, overrides={"models": [server.entry], "as_of": LATER}))
