"""Why a news item is not in any document, in the order in which the filters apply."""

REASONS = {
    "broken": "could not be read (see the rejects table)",
    "filtered_out": "is left out by the input's row filter",
    "no_wanted_symbol": "names no symbol of the companies file",
    "after_as_of": "became known after as_of",
    "outside_calendar": "lies outside the exchange's calendar",
    "withdrawal": "is a notice that withdraws a story",
    "other_language": "is in another language",
    "unmatched_name": "has an issuer that matches no company (see the issuers table)",
    "no_company_named": "comes without symbols, and its text names no company that was listed on that day",
    "unlisted_symbol": "names a symbol that stood for no listed company on that day",
    "not_in_index": "is about a company outside the index, or not yet priced",
    "error_page": "is a server's error message, such as 403 Forbidden, saved in place of a story",
    "duplicate": "was delivered twice",
    "withdrawn": "was withdrawn before the cut-off",
    "replaced": "was replaced by a later version before the cut-off",
    "too_many_companies": "is tagged with too many companies",
    "not_relevant": "hardly mentions the company",
    "stale": "repeats the company's earlier news",
    "no_text": "holds nothing but boilerplate or an order imbalance",
    "later_version": "is a later version of a story that has been traded",
}
CODES = {reason: code for code, reason in enumerate(REASONS)}
KEPT = len(REASONS)  # the code of a mention that has passed every filter
