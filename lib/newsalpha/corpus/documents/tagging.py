"""Which of the study's companies each news item is about, by its symbols, its issuer or, lacking both, its text."""

import numpy as np
import pyarrow as pa

from newsalpha.corpus.documents.groups import is_first
from newsalpha.corpus.documents.issuers import Issuers
from newsalpha.corpus.documents.items import Items
from newsalpha.corpus.documents.mentions import Mentions
from newsalpha.corpus.tagging.tagger import Tagger
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.symbols import names_a_company, root_of
from newsalpha.storage.arrays import flatten_lists
from newsalpha.storage.sessions import Sessions


def find_mentions(
    items: Items, sessions: Sessions, identifiers: Identifiers, issuers: Issuers, tagger: Tagger
) -> Mentions:
    """Pair each item with its companies, and drop the items that have none."""
    symbols, item_of_symbol = flatten_lists(items.symbols)
    written_on = items.written_on[item_of_symbol]
    # Over a weekend on which a symbol changes, either the old or the new one may be in use.
    next_session = items.session[item_of_symbol]
    last_session = sessions.days[sessions.on_or_before(written_on)]
    symbol_listings = identifiers.listing_on(symbols, written_on, next_session, last_session)

    disclosures = np.flatnonzero(np.asarray(items.issuer_to_match().is_valid()))
    issuer_companies = issuers.companies(items.issuer.take(disclosures))
    issuer_listings = identifiers.listing_of_company(issuer_companies, items.written_on[disclosures])

    is_untagged = items.is_untagged()
    untagged = np.flatnonzero(is_untagged)
    tags = tagger.tag(items.headline.take(untagged), items.body.take(untagged), items.written_on[untagged])

    mentions = _distinct_mentions(
        items,
        identifiers,
        item=np.concatenate([item_of_symbol, disclosures, untagged[tags.story]]),
        listing=np.concatenate([symbol_listings, issuer_listings, tags.listing]),
    )
    in_headlines = _pair_keys(identifiers, untagged[tags.story], tags.listing)[tags.is_in_headline]
    mentions.is_named_in_headline = np.isin(_pair_keys(identifiers, mentions.item, mentions.listing), in_headlines)
    mentions.drop("unmatched_name", np.isin(mentions.item, disclosures[issuer_companies < 0]))
    mentions.drop("no_company_named", is_untagged[mentions.item] & (mentions.company < 0))
    mentions.drop("unlisted_symbol", mentions.company < 0)
    return mentions


def _pair_keys(identifiers: Identifiers, item: np.ndarray, listing: np.ndarray) -> np.ndarray:
    """Write each pair of an item and a listing's company as one number, which sorts by item and then by company."""
    return item * (len(identifiers.companies) + 1) + (identifiers.owner[listing] + 1)


def _distinct_mentions(items: Items, identifiers: Identifiers, item: np.ndarray, listing: np.ndarray) -> Mentions:
    """Keep one pair for each item and company, and give each item without a listing one pair with -1."""
    is_listed = listing >= 0
    without_listing = np.flatnonzero(np.bincount(item[is_listed], minlength=len(items)) == 0)
    item = np.append(item[is_listed], without_listing)
    listing = np.append(listing[is_listed], np.full(len(without_listing), -1))
    company = identifiers.owner[listing]
    _, rows = np.unique(_pair_keys(identifiers, item, listing), return_index=True)
    return Mentions(items, item=item[rows], listing=listing[rows], company=company[rows])


def has_too_many_companies(mentions: Mentions, most: int) -> np.ndarray:
    """Mark the items with more companies among their symbols, in the study or not. Symbols with one root count once.

    An item of a feed without symbols has the study's companies that its text names.
    """
    items = mentions.items
    symbols, item_of_symbol = flatten_lists(items.symbols)
    is_among_many = np.bincount(item_of_symbol)[item_of_symbol] > most  # the others need no closer look
    encoded = symbols.filter(is_among_many).dictionary_encode()
    item_of_symbol = item_of_symbol[is_among_many]
    distinct_roots = [root_of(symbol) if names_a_company(symbol) else None for symbol in encoded.dictionary.to_pylist()]
    roots = pa.array(distinct_roots, pa.string()).take(encoded.indices)
    is_counted = is_first(item_of_symbol, roots) & np.asarray(roots.is_valid())
    by_symbols = np.bincount(item_of_symbol[is_counted], minlength=len(items))
    by_text = np.bincount(mentions.item, minlength=len(items))
    return np.where(items.is_untagged(), by_text, by_symbols) > most
