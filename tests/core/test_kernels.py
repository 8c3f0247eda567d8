import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, put

PROGRAM = """
import newsalpha, shipped
from newsalpha.corpus.text import words
from newsalpha.models.kind import KINDS
print(".zip" in newsalpha.__file__, "logistic" in KINDS.names(), shipped.doubled(21))
"""


@pytest.mark.parametrize("can_write_home", [False, True])
def test_kernels_run_from_a_zip_and_are_cached_if_the_home_allows_it(tmp_path, can_write_home):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "lib/newsalpha", source / "newsalpha", ignore=shutil.ignore_patterns("__pycache__"))
    put(source / "shipped.py", "from newsalpha.core.kernels import kernel\ndoubled = kernel(lambda x: 2 * x)\n")
    archive = shutil.make_archive(tmp_path / "package", "zip", source)
    home = tmp_path / "home"
    if not can_write_home:
        put(home, "")  # even root cannot make a folder in a file
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": archive}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
    assert done.stdout == "True True 42\n", done.stderr
    assert any(tmp_path.glob("home/**/*.nbc")) == can_write_home


SECOND_RUN = """
import sys
import numpy as np
from newsalpha.core.statistics.ranks import SortedValues, _centred_ranks
ranks = SortedValues(np.array([3.0, 1.0])).centred_ranks(np.zeros(2, int))
print(ranks.tolist(), sum(_centred_ranks.stats.cache_hits.values()), "numba.np.arraymath" in sys.modules)
"""


def test_a_cached_kernel_runs_without_the_compiler(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [subprocess.check_output([sys.executable, "-c", SECOND_RUN], env=environment, text=True) for _ in range(2)]
    assert runs == ["[0.25, -0.25] 0 True\n", "[0.25, -0.25] 1 False\n"]
