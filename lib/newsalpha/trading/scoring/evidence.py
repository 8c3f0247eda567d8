"""What a score rests on, in a form that can be recorded and compared with what the tables hold later."""

from collections.abc import Iterable
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.instants import micros
from newsalpha.inputs.market.history import SPANS

MENTION_COLUMNS = ("session", "company", "version_id", "known_at", "reason")
PRICE_COVARIATES = (*SPANS, "volatility")
_KEYS = ["session", "company"]
_PRICE_DECIMALS = 8  # a new dividend rescales a stock's history, which moves the last bits of its returns


def items_of_news(mentions: pa.Table) -> pd.DataFrame:
    """List the story versions that are in documents: `session`, `company`, `item`, and `known_at` in microseconds."""
    kept = mentions.select(MENTION_COLUMNS).filter(pc.field("reason").is_null())
    return _keys_of(kept).assign(item=kept["version_id"].to_pandas(), known_at=micros(kept["known_at"]))


def items_of_signals(signals: pa.Table) -> pd.DataFrame:
    """List signals in the same way. A signal's number may change, so it is named by its instant."""
    known_at = micros(signals["known_at"])
    return _keys_of(signals).assign(item=pd.Series(known_at).astype(str), known_at=known_at)


def digests_of_news(documents: pa.Table) -> pd.DataFrame:
    """Hash the text and the past returns of each session and company, from documents that have their covariates."""
    returns = np.column_stack([documents[name].to_numpy() for name in PRICE_COVARIATES])
    rounded = np.nan_to_num(returns).round(_PRICE_DECIMALS) + 0.0  # adding turns a negative zero into zero
    return _summed_digests(documents, contents=documents["readable"].to_numpy(), prices=rounded.tolist())


def digests_of_signals(signals: pa.Table) -> pd.DataFrame:
    """Hash the signals of each session and company. They rest on no price."""
    return _summed_digests(signals, contents=signals["score"].to_pylist(), prices=[None] * len(signals))


def _summed_digests(rows: pa.Table, contents: Iterable[object], prices: Iterable[object]) -> pd.DataFrame:
    """Add up the rows' hashes, so that their order does not matter."""
    digests = _keys_of(rows).assign(content_digest=_hashes(contents), prices_digest=_hashes(prices))
    return digests.groupby(_KEYS, as_index=False).sum()


def _hashes(values: Iterable[object]) -> np.ndarray:
    return np.array([crc32(str(value).encode()) for value in values], np.int64)


def _keys_of(rows: pa.Table) -> pd.DataFrame:
    return rows.select(_KEYS).to_pandas(date_as_object=False)
