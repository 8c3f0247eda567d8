import pytest

from newsalpha import InputError
from newsalpha.engine.spark import pack
from newsalpha.storage import filesystem
from tests.helpers import put

FILES = ["2019/a.gz", "2019/b.txt", "2020/News.txt/data", "2020/.DS_Store", "c.gz"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.gz", ["c.gz"]),
        ("*/*.gz", ["2019/a.gz"]),
        ("**/*.gz", ["2019/a.gz", "c.gz"]),
        ("*/*.txt", ["2019/b.txt", "2020/News.txt/data"]),
        ("2020", ["2020/News.txt/data"]),
        ("nothing*", []),
    ],
)
def test_find(tmp_path, pattern, expected):
    root = tmp_path / "data [old]"
    for name in FILES:
        put(root / name, "x")
    assert [file.path for file in filesystem.find(f"{root}/{pattern}")] == [f"{root}/{name}" for name in expected]


def test_paths_are_relative_to_the_study_and_urls_are_not():
    assert filesystem.resolve("../b/x.csv", "/data/a") == "/data/b/x.csv"
    assert filesystem.resolve("s3://bucket/x/", "/data") == "s3a://bucket/x"


@pytest.mark.parametrize(
    ("given", "resolved"),
    [
        ("file:/x/y", "/x/y"),
        ("file:///x/y/", "/x/y"),
        ("file://localhost/x", "/x"),
        ("S3://bucket/x", "s3a://bucket/x"),
        ("hdfs:/x", "hdfs:///x"),
        ("hdfs://node:8020/x/", "hdfs://node:8020/x"),
        ("news:2020/x.csv", "/data/news:2020/x.csv"),
        ("./dbfs:/x", "/data/dbfs:/x"),
    ],
)
def test_each_spelling_of_a_scheme_that_we_take(given, resolved):
    assert filesystem.resolve(given, "/data") == resolved == filesystem.resolve(resolved, "/other")


@pytest.mark.parametrize(
    "path",
    ["dbfs:/x", "dbfs:///x", "gs://b/x", "abfss://c:hush@a/x", "ms-x.y://b", "s3a:/b/x", "file://host/x", "C:/x"],
)
def test_any_other_scheme_is_refused_and_does_not_become_a_local_path(path):
    with pytest.raises(InputError, match=f"This {path.split(':')[0]}: path is not supported") as raised:
        filesystem.resolve(path, "/data")
    assert "hush" not in str(raised.value)


def test_a_credential_in_a_path_is_refused_and_not_repeated():
    with pytest.raises(InputError) as raised:
        filesystem.resolve("s3a://key:hush@bucket/x", "/data")
    assert "hush" not in str(raised.value)


def test_large_files_get_a_task_each_and_go_first():
    large, small = [900 << 20, 200 << 20], [1 << 20] * 100
    tasks = pack([*small, *reversed(large)], size=lambda job: job, slots=2)
    assert tasks == [[large[0]], [large[1]], small[:64], small[64:]]
