"""What can be checked of the deployment files without a cluster. tests/slow runs the rest."""

import ast
import re
import sys

import kubernetes_validate
import pytest
import yaml

from newsalpha import InputError, Study, __version__
from newsalpha.tools.cluster.dag import dag_source
from newsalpha.tools.cluster.submit import read_profile, submission_for
from tests.helpers import ROOT, newsalpha, put, small_study, study_file

MANIFESTS = [
    one for path in sorted(ROOT.glob("deploy/kubernetes/*.yaml")) for one in yaml.safe_load_all(path.read_text())
]


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda manifest: manifest["kind"])
def test_a_manifest_fits_the_schema_of_kubernetes(manifest):
    assert kubernetes_validate.validate(manifest, "1.33", strict=True)


def test_the_image_the_manifests_and_the_profile_agree():
    profile = read_profile(ROOT / "conf/spark/kubernetes.conf")
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    service, job = (next(one for one in MANIFESTS if one["kind"] == kind) for kind in ("Service", "CronJob"))
    [driver] = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert driver["image"] == profile["spark.kubernetes.container.image"] == f"newsalpha:{__version__}"
    assert profile["spark.driver.host"] == "{name}.{namespace}.svc".format(**service["metadata"])
    assert [str(port["port"]) for port in service["spec"]["ports"]] == [
        profile[f"spark.driver.{key}"] for key in ("port", "blockManager.port")
    ]
    assert (
        f"pyspark=={re.search(r'apache/spark:([0-9.]+)', dockerfile)[1]}\n" in (ROOT / "requirements.txt").read_text()
    )
    assert all((ROOT / name).exists() for line in re.findall("^COPY (.*) ", dockerfile, re.M) for name in line.split())


@pytest.mark.parametrize(
    ("name", "ships"), [("laptop", False), ("standalone", True), ("yarn", True), ("kubernetes", False)]
)
def test_executors_get_the_environment_unless_they_have_it(name, ships):
    submission = submission_for(ROOT / "conf" / "spark" / f"{name}.conf", master=None)
    assert submission.ships_environment == ships
    assert ("spark.executorEnv.PYTHONPATH" in submission.options) == ships
    assert submission.options["spark.pyspark.driver.python"] == sys.executable


def test_a_bad_profile_is_named(tmp_path):
    with pytest.raises(InputError, match="line 2: expected an option"):
        read_profile(put(tmp_path / "bad.conf", "# fine\nmaster yarn\n"))


def plan_in(source):
    return ast.literal_eval(next(node.value for node in ast.parse(source).body if isinstance(node, ast.AnnAssign)))


def test_a_dag_holds_the_studys_stages_and_its_text_as_text(planted):
    odd = "name=\"'''{{ x }}\""
    options = ["--set", odd, "--schedule", "0 9 * * *", "--since", "2020-01-02"]
    plan = plan_in(newsalpha("dag", study_file(planted), *options).stdout)
    assert plan["monitor"] == ["--since", "2020-01-02"]
    assert plan["stages"] == [(stage.name, stage.spark) for stage in planted.stages]
    assert plan["study"][-1] == odd
    assert (plan["crons"], plan["follows_calendar"]) == (["0 9 * * *"], False)


@pytest.mark.parametrize(
    ("models", "queue"),
    [
        (None, None),
        (["logistic"], None),
        ([{"name": "dnn_4", "device": "cpu"}], None),
        ([{"name": "llm", "model": "any", "server": "http://127.0.0.1:8080/v1"}], None),
        (["llm"], "gpu"),
        (["logistic", "dnn_4"], "gpu"),
        ([{"name": "average", "of": ["logistic", "bert"]}], "gpu"),
        ([{"name": "logistic", "grid": {"features": ["words", "sentences"]}}], "gpu"),
    ],
)
def test_only_a_model_that_can_use_a_gpu_waits_for_one(tmp_path, models, queue):
    study = small_study(tmp_path, models=models)
    source = dag_source(study, study_file(study), (), None, "@daily", "spark_default", gpu_queue="gpu", retries=0)
    assert plan_in(source)["gpu_queue"] == queue


@pytest.mark.parametrize(("name", "shortcut"), [("vienna", "ignore_clock"), ("copenhagen", "nearest_tick")])
def test_the_theses_study_files_load(name, shortcut):
    assert shortcut in Study.load(ROOT / "conf" / f"thesis-{name}.yaml").settings.shortcuts
