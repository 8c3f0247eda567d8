"""The types of stored columns."""

from typing import Literal, get_args

import pyarrow as pa

INSTANT = pa.timestamp("us", tz="UTC")
DATE = pa.date32()
TEXT = pa.string()
TEXTS = pa.list_(TEXT)
INTEGER = pa.int32()
COUNT = pa.int64()
REAL = pa.float64()
FLAG = pa.bool_()

CLASSES = ("down", "stable", "up")
Measure = Literal["plain", "rolling_mean", "market", "jensen", "ff3", "ff5"]  # of an abnormal return
MEASURES: tuple[Measure, ...] = get_args(Measure)


def schema(**columns: pa.DataType) -> pa.Schema:
    return pa.schema(columns.items())


def reals(names: str) -> dict[str, pa.DataType]:
    """Declare several columns of real numbers, whose names are separated by spaces."""
    return dict.fromkeys(names.split(), REAL)
