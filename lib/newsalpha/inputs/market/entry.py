"""The prices at which a study trades: closes or opens."""

from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.inputs.market.panel import Panel


def entry_prices(tables: Tables, entry: str) -> Panel:
    """Read the stocks' prices of the column `entry`. Refuse a study whose prices or index have none."""
    prices = tables.read("prices", ["company", "number", entry])
    index = tables.read("index", [entry])
    for name, table in (("prices", prices), ("index", index)):
        if table[entry].null_count == len(table):
            raise lacks_entry(name, entry)
    return Panel.of(prices, entry)


def lacks_entry(key: str, entry: str) -> InputError:
    return InputError(f"{key}: `entry: {entry}` needs a column '{entry}' in this input.")
