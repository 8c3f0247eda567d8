"""A session's targets as CSV."""

import pandas as pd
import pyarrow as pa

from newsalpha.analysis.results.export import csv_text
from newsalpha.storage.owned import Owned
from newsalpha.trading.scoring.targets import file_name


def targets_csv(targets: pd.DataFrame) -> str:
    return csv_text(pa.Table.from_pandas(targets, preserve_index=False))


def write_targets(targets: pd.DataFrame, folder: str) -> str:
    """Write the session's file, in place of an earlier one of ours, and return its path."""
    return Owned(folder).write(file_name(targets.attrs["session"]), targets_csv(targets).encode())
