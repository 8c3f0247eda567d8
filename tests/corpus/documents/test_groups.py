import numpy as np
import pyarrow as pa
import pytest

from newsalpha.corpus.documents.groups import group_numbers


@pytest.mark.parametrize("rows", [0, 1, 500])
def test_groups_are_numbered_in_order_of_first_appearance_whatever_the_keys(rows):
    random = np.random.default_rng(0)
    keys = [
        random.integers(-1, 3, rows),
        random.choice([-(2**63), 0, 2**63 - 1], rows),
        random.choice([-128, 127], rows).astype(np.int8),
        random.random(rows) < 0.5,
        pa.array(random.choice(np.array(["a", "b", None]), rows), pa.string()),
    ]
    for count in range(1, len(keys) + 1):
        numbers = {}
        combinations = zip(*(key.tolist() for key in keys[:count]), strict=True)
        expected = [numbers.setdefault(combination, len(numbers)) for combination in combinations]
        assert group_numbers(*keys[:count]).tolist() == expected
