import pytest

from newsalpha import InputError
from newsalpha.core import java
from newsalpha.storage import s3
from tests.helpers import put


def fake_home(folder, version):
    put(folder / "release", f'JAVA_VERSION="{version}"\n')
    put(folder / "bin" / "java", "")
    (folder / "bin" / "java").chmod(0o755)
    return folder


def test_a_java_that_spark_cannot_use_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(fake_home(tmp_path / "old", "1.8.0_402")))
    monkeypatch.setenv("PATH", str(fake_home(tmp_path / "good", "21.0.2") / "bin"))
    assert java.find_java_home() == tmp_path / "good"


def test_no_java_names_the_cure(tmp_path, monkeypatch):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(java, "_OWN_PREFIX", tmp_path)
    with pytest.raises(InputError, match="-m newsalpha.core.java"):
        java.require_java_home()


def fake_stub(folder, script):
    """A `java` that lies outside any home, as macOS's /usr/bin/java and a version manager's do."""
    put(folder / "bin" / "java", f"#!/bin/sh\n{script}\n")
    (folder / "bin" / "java").chmod(0o755)
    return folder


@pytest.mark.parametrize("is_named_as_the_home", [False, True])
def test_a_stub_is_asked_for_the_real_home(tmp_path, monkeypatch, is_named_as_the_home):
    real = fake_home(tmp_path / "Java Machines" / "Home", "21.0.2")
    usr = fake_stub(tmp_path / "usr", f'[ -z "$JAVA_HOME" ] && echo "    java.home = {real}" >&2')
    monkeypatch.setenv("PATH", str(usr / "bin"))
    monkeypatch.setenv("JAVA_HOME", str(usr) if is_named_as_the_home else "")
    assert java.find_java_home() == real


@pytest.mark.parametrize("script", ["echo Unable to locate a Java Runtime. >&2; exit 1", "exec /bin/sleep 30"])
def test_a_stub_that_fails_or_hangs_gives_way_to_our_own_java(tmp_path, monkeypatch, script):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(fake_stub(tmp_path / "usr", script) / "bin"))
    monkeypatch.setattr(java, "_ANSWER_SECONDS", 0.2)
    monkeypatch.setattr(java, "_OWN_PREFIX", tmp_path)
    own = fake_home(tmp_path / "lib" / "jvm", "21.0.2")
    assert java.find_java_home() == own


def test_a_real_java_behind_a_script_names_its_home(tmp_path, monkeypatch):
    real = java.require_java_home()
    monkeypatch.setenv("JAVA_HOME", str(fake_stub(tmp_path, f'exec "{real}/bin/java" "$@"')))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(java, "_OWN_PREFIX", tmp_path)
    assert java.find_java_home() == real


def test_the_s3_connector_is_of_the_hadoop_that_spark_comes_with(tmp_path, monkeypatch):
    assert (java.spark_home() / "jars" / f"hadoop-client-runtime-{java.hadoop_release()}.jar").exists()
    monkeypatch.setenv("SPARK_HOME", str(tmp_path))
    assert "spark.jars.packages" not in s3.spark_options(["s3a://news/x"])
    put(tmp_path / "jars" / "hadoop-client-api-3.5.0.jar", "")
    assert s3.spark_options(["s3a://news/x"])["spark.jars.packages"] == "org.apache.hadoop:hadoop-aws:3.5.0"
