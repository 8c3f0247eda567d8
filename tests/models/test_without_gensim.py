import subprocess
import sys

from tests.helpers import small_study, study_file

PROGRAM = """
import sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "gensim" else find(name, *rest)

from newsalpha import InputError, Study
from newsalpha.models import Logistic
from newsalpha.models.needs import require_trainable
import pyarrow as pa

for features in ("word2vec", "doc2vec"):
    settings = Study.load(sys.argv[1], overrides={"models": [{"name": "logistic", "features": features}]}).settings
    for use in (
        lambda: require_trainable(settings, pa.table({"sector": ["a"]})),
        lambda: Logistic(features=features, calibrate=False).fit(["up up", "down down"] * 20, [1, -1] * 20),
    ):
        try:
            use()
        except InputError as error:
            print(error)
"""


def test_the_check_and_a_fit_both_name_the_extra_that_has_gensim(tmp_path):
    study = small_study(tmp_path)
    done = subprocess.run([sys.executable, "-c", PROGRAM, study_file(study)], capture_output=True, text=True)
    assert done.stdout.count("2vec needs gensim. Install it with: pip install '.[vectors]'") == 4, done.stderr
