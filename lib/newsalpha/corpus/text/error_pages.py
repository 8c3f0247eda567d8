"""What a server says in place of a story, which a scraper or a feed then saves as news."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MOST_BYTES = 2000  # a longer text is an article, however it opens
_STATUS = (
    r"bad request|unauthori[sz]ed|payment required|forbidden|(?:page |file )?not found|method not allowed"
    r"|not acceptable|request time-?out|too many requests|internal server error|bad gateway"
    r"|service (?:temporarily )?unavailable|gateway time-?out"
)
_CODE = r"(?:http(?:/\d(?:\.\d)?)? ?)?(?:(?:error|status)(?: code)?:? ?)?[45]\d\d(?: (?:client |server )?error)?"
# News may begin with the same words, so each of these must fill a line or a sentence: "Access denied to rivals".
_WHOLE_PHRASES = (
    rf"(?:error: ?)?(?:{_STATUS})(?: \([45]\d\d\))?",
    r"(?:http(?: error)?|error(?: code)?):? [45]\d\d",
    r"access (?:to this page has been )?denied",
    r"(?:api )?rate limit (?:exceeded|reached)",
    r"just a moment\.\.\.",
    r"attention required! \| cloudflare",
    r"are you a robot",
    r"(?:please )?verify (?:that )?you are (?:a )?human",
    r"(?:please )?enable (?:javascript|js|cookies)(?: and [a-z ]{1,30})?(?: to [a-z ]{1,30})?",
    r"the request could not be satisfied",
)
_OPENINGS = (
    rf"{_CODE}[ :.|–—-]+(?:{_STATUS}|access denied)\b",
    r"(?:access denied|forbidden)\W+you don['’]t have permission to access\b",
    rf"(?:{'|'.join(_WHOLE_PHRASES)})[ \t]*(?:[\r\n<]|[.!?]+(?:\s|$)|$)",
)
_ERROR_PAGE = rf"(?i)^(?:\s|<[^<>]*>)*(?:{'|'.join(_OPENINGS)})"


def is_error_page(texts: "pa.StringArray | pa.ChunkedArray[pa.StringScalar]") -> np.ndarray:
    """Mark the short texts that open as an error page does, such as "403 Forbidden". News about one is not marked."""
    is_short = pc.less_equal(pc.binary_length(texts), pa.scalar(_MOST_BYTES))
    return np.asarray(pc.and_(is_short, pc.match_substring_regex(texts, _ERROR_PAGE)).fill_null(False))


def holds_only_an_error(headlines: pa.StringArray, bodies: pa.StringArray) -> np.ndarray:
    """Mark the items whose headline is an error page's, or which have none and an error page as their body."""
    has_headline = np.asarray(pc.utf8_length(headlines).fill_null(0)) > 0
    return np.asarray(is_error_page(headlines) | (~has_headline & is_error_page(bodies)))


def without_error_pages(bodies: pa.StringArray) -> pa.StringArray:
    """Empty the bodies that are error pages, so that a story which could not be fetched still has its headline."""
    is_error = is_error_page(bodies)
    return pc.if_else(pa.array(is_error), pa.repeat("", len(bodies)), bodies) if is_error.any() else bodies
