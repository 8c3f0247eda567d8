import pytest

from newsalpha import InputError
from newsalpha.core import java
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
