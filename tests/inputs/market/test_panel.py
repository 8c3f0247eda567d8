import numpy as np
import pyarrow as pa
import pytest

from newsalpha.inputs.market.panel import Panel

CLOSES = {("A", 3): 10.0, ("A", 4): 11.0, ("A", 5): 9.0, ("A", 7): 8.0, ("B", 5): 2.0, ("B", 6): 3.0, ("B", 7): 5.0}


@pytest.mark.parametrize("count", [1, 2, 5, 30])
def test_returns_never_reach_across_a_gap_or_into_another_company(count):
    companies, numbers = zip(*CLOSES, strict=True)
    panel = Panel.of(pa.table({"company": companies, "number": numbers, "close": list(CLOSES.values())}), "close")
    firsts = np.arange(-2, 10)
    for company in ("A", "B", "unknown"):
        closes = np.array([[CLOSES.get((company, day + step), np.nan) for step in range(-1, count)] for day in firsts])
        owners = panel.owners(pa.repeat(company, len(firsts)))
        np.testing.assert_array_equal(panel.returns(owners, firsts, count), closes[:, 1:] / closes[:, :-1] - 1)
