"""The pairs of a news item and a company, each of which is kept or is dropped for one reason."""

import numpy as np
import pyarrow as pa

from newsalpha.corpus.documents.groups import group_max, group_numbers, is_first
from newsalpha.corpus.documents.items import Items
from newsalpha.corpus.documents.reasons import CODES, KEPT, REASONS
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.storage.arrays import nan_as_null, take_or_null
from newsalpha.storage.schemas import conform


class Mentions:
    """One row for each item and company that it is tagged with, in the order of the items.

    An item without a company has one row, whose listing and company are -1.
    """

    def __init__(self, items: Items, item: np.ndarray, listing: np.ndarray, company: np.ndarray) -> None:
        self.items = items
        self.item = item  # its place in `items`
        self.listing = listing  # its row in the companies table
        self.company = company
        self.story = group_numbers(items.story[item], company)  # a number for each story, company and session
        self.reason = np.full(len(item), KEPT)
        self.is_named_in_headline = np.zeros(len(item), bool)  # as the tagger found, where the feed has no symbols
        self.name_density = np.full(len(item), np.nan)  # where the body had to be read
        self.document = np.full(len(item), -1)  # its place among the documents, once these are assembled

    def __len__(self) -> int:
        return len(self.item)

    def kept(self) -> np.ndarray:
        """Find the rows that no filter has dropped so far."""
        return np.flatnonzero(self.reason == KEPT)

    def drop(self, reason: str, rows: np.ndarray) -> None:
        """Drop these rows, given as places or as a mask. Of two reasons, the earlier in REASONS stands."""
        self.reason[rows] = np.minimum(self.reason[rows], CODES[reason])

    def drop_items(self, reason: str, is_dropped: np.ndarray) -> None:
        """Drop all the mentions of the marked items."""
        self.drop(reason, is_dropped[self.item])

    def table(self, identifiers: Identifiers, document_ids: pa.Array) -> pa.Table:
        """Make the rows of the mentions table."""
        items = self.items
        columns = {
            "source": items.source.take(self.item),
            "position": items.position.take(self.item),
            "story_id": items.story_id.take(self.item),
            "version_id": items.version_id.take(self.item),
            "known_at": pa.array(items.known_at[self.item]),
            "session": pa.array(items.session[self.item]),
            "company": identifiers.names(self.company),
            "issuer": items.issuer_to_match().take(self.item),
            "name_density": nan_as_null(self.name_density),
            "reason": pa.array([*REASONS, None], pa.string()).take(self.reason),
            "decides_item": pa.array(self._decides_item()),
            "document_id": take_or_null(document_ids, self.document),
        }
        return conform(pa.table(columns), "mentions")

    def _decides_item(self) -> np.ndarray:
        """Mark the one row under which each item is counted: the first of those that got furthest."""
        is_furthest = self.reason == group_max(self.item, self.reason)
        return is_furthest & is_first(self.item, is_furthest)
