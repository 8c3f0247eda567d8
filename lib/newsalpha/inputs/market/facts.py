"""What the market stage found in its files, for `check` and the report."""

import msgspec

STALE_SESSIONS = 5  # repeats of a close, from which on it is reported as stale


class FaultCount(msgspec.Struct, frozen=True):
    """How often one kind of fault occurs in the prices."""

    count: int
    first: str  # the company and the session of the first one


class HoldsDividends(msgspec.Struct, frozen=True):
    """Whether each input's closes include dividends. None where neither the study nor the files tell."""

    prices: bool | None
    index: bool | None


class MarketFacts(msgspec.Struct, frozen=True, kw_only=True):
    companies: int
    price_rows: dict[str, int]  # "read", then each reason for leaving rows out, then "kept"
    priced_symbols_without_company: list[str]
    too_early: list[str] = []  # advice on each exchange whose prices come before the cut-off
    copied_opens: int = 0  # opens that were removed because they only copy the last close
    actions: dict[str, int] = {}  # dividends and splits: "read", then what became of them
    index_rows: dict[str, int]  # as `price_rows`
    companies_without_prices: list[str]
    members_without_company: list[str]  # symbols in the member lists that the companies file lacks
    absent_members: dict[str, int] = {}  # how many of those were in the index in each month, if any ever was
    companies_never_members: list[str]
    sessions_without_index: int  # sessions with prices but no index level
    price_faults: dict[str, FaultCount]  # by kind of fault
    dividends: HoldsDividends
