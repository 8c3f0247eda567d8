import os
import shutil
import time

import pytest
from hypothesis import settings

from newsalpha import Study
from newsalpha.tools.synth.write import write_synthetic
from tests.helpers import study_file

# Far from both UTC and New York, so that any use of the host's zone shows.
os.environ["TZ"] = "Asia/Tokyo"
time.tzset()

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from newsalpha.engine.spark_start import start

    return start({"spark.master": "local[2]"}, str(tmp_path_factory.mktemp("spark") / "spark.log"))


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A finished study on a synthetic archive with a planted signal. Tests must not change it."""
    return Study.load(
        write_synthetic(tmp_path_factory.mktemp("planted"), 12_000, 0.6, seed=1, months=12, companies=30)
    ).run()


@pytest.fixture
def copy(planted, tmp_path):
    """Loads the planted study, with these overrides, on a copy of its output."""
    shutil.copytree(planted.out, tmp_path / "out")
    return lambda **overrides: Study.load(study_file(planted), tmp_path / "out", overrides)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny BERT with random weights, which knows the synthetic words."""
    import torch
    import transformers

    from tests.models.conftest import short_news

    folder = tmp_path_factory.mktemp("encoder")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(" ".join(short_news(3000, 0).tokens).split()))]
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(words), hidden_size=64, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64
    )
    transformers.BertModel(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab={word: place for place, word in enumerate(words)}).save_pretrained(folder)
    return str(folder)
