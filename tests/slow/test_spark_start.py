"""A Spark that does not start says why. Each case needs a process that has none yet."""

import socket

import pytest

from tests.helpers import archive_text, item, newsalpha, small_study, study_file


def refusal(folder, option):
    study = small_study(folder, {"archive/1.gz": archive_text([item("2019-01-15T15:00")])})
    done = newsalpha("run", study_file(study), "--set", option)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("spark.driver.memory=plenty", "Invalid maximum heap size: -Xmxplenty"),
        ("spark.master=locale", "Could not parse Master URL: 'locale'"),
        ("spark.remote=127.0.0.1:1", "is not the address of a Spark Connect server"),
        ("spark.remote=sc://127.0.0.1:1/;token=secret", "keep the token out of the study"),
    ],
)
def test_a_wrong_option_is_named(tmp_path, option, cause):
    assert cause in refusal(tmp_path, option)


def test_a_connect_server_that_is_down_is_named_without_its_token(tmp_path, monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        server = f"sc://127.0.0.1:{not_listening.getsockname()[1]}/"
        monkeypatch.setenv("SPARK_REMOTE", f"{server};token=secret")
        message = refusal(tmp_path, "spark.app.name=study")
    assert f"Spark Connect at {server} cannot be used" in message
    assert ("Connection refused" in message, "secret" in message) == (True, False), message
