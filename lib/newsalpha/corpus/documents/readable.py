"""The text of news items as a person would want to read it: headline and body, without what the wire adds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.corpus.documents.items import Items
from newsalpha.corpus.text import boilerplate
from newsalpha.corpus.text.error_pages import without_error_pages
from newsalpha.settings import Text
from newsalpha.storage.arrays import joined


class ReadableTexts:
    """The readable texts of the wanted items. Each is made once, however many companies it is about."""

    def __init__(self, items: Items, wanted: np.ndarray, settings: Text) -> None:
        self._wanted = np.flatnonzero(np.bincount(wanted))
        texts = _readable(items.headline.take(self._wanted), items.body.take(self._wanted), settings)
        self._is_empty = pc.binary_length(texts).to_numpy() == 0
        self._texts = texts.cast(pa.large_string())  # one copy for each company may pass 2 GB

    def of(self, item: np.ndarray) -> pa.Array:
        return self._texts.take(np.searchsorted(self._wanted, item))

    def is_empty(self, item: np.ndarray) -> np.ndarray:
        return self._is_empty[np.searchsorted(self._wanted, item)]


def _readable(headlines: pa.StringArray, bodies: pa.StringArray, settings: Text) -> pa.StringArray:
    is_notice = boilerplate.is_imbalance_notice(headlines)
    bodies = without_error_pages(bodies)
    if settings.boilerplate:
        headlines = boilerplate.strip_headlines(headlines)
        bodies = boilerplate.strip_bodies(bodies)
    if settings.wire_noise:
        headlines = pc.if_else(is_notice, pa.repeat("", len(headlines)), headlines)
        bodies = boilerplate.strip_imbalance_lines(bodies)
    return pc.utf8_trim_whitespace(joined(headlines, bodies, separator="\n"))
