"""What a wire adds around the news. The patterns are RE2's, so no text can make them slow."""

import pyarrow as pa
import pyarrow.compute as pc

_IN_LINK = r"[^\s\x{0E00}-\x{0EFF}\x{3000}-\x{D7FF}\x{FF00}-\x{FFEF}]"  # no space need follow one in Thai or Chinese
# What may stand anywhere in a headline or a body.
_INLINE = (
    r"<[.0-9A-Z][0-9A-Z.=#^/&_-]*(?:[a-z]+[0-9.=][\w.=^]*)?>",  # a RIC, but not a name like <Maserati>
    r"\[(?:ID: ?)?n[A-Za-z0-9]*[0-9][A-Za-z0-9]*\]",  # a link to another story
    rf"(?:https?://|www\.){_IN_LINK}+",
    # An HTML tag.
    r"</?(?:p|br|b|i|u|a|em|strong|div|span|ul|ol|li|sup|sub|table|tbody|tr|td|th|h[1-6]|img)(?:\s+[\w-]+=[^<>]*)?\s*/?>",
    r"[\x00-\x08\x0e-\x1f\x7f]+",  # control characters
)
_HEADLINE_TAGS = r"UPDATE \d+|WRAPUP ?\d*|RPT|BRIEF|CORRECTED(?: ?\(OFFICIAL\))?|REFILE|BUZZ|Rättelse"
_RETWEET = r"^RT @\w+:"
_HEADLINE = (rf"^(?:(?:{_HEADLINE_TAGS}) ?[-:] ?)+", _RETWEET, *_INLINE)
_NESTED = r"[^()]*(?:\([^()]*\)[^()]*)*"  # text with at most one level of brackets
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_AGENCY = r"(?:\((?:Reuters?|REUTERS?|GLOBE NEWSWIRE|BUSINESS WIRE)\)|/PRNewswire[\w-]*/)"
_BODY = (
    # The dateline, up to its own dash and no further.
    rf"(?m:^)[ \t]*(?:(?:[\pL .,'/&-]*,\s*)?{_MONTH}\s+\d\d?(?:,\s+\d{{4}})?\s*)?{_AGENCY}\s*[-–—]+",
    # An editor's note on what this version changes.
    r"^\s*\((?:Adds|Updates|Recasts|Corrects|Repeats|Refiles|Changes|Fixes|Removes|New throughout)\b[^()]*\)",
    # A byline, and the credits at the end.
    r"(?m:^)[ \t]*By \p{Lu}[\pL.'-]*(?:,? (?:and |de |van |von )?\p{Lu}[\pL.'-]*)+[ \t\r]*(?m:$)",
    rf"\((?:Additional reporting|Reporting|Writing|Editing|Compiled)\s+[bB]y\b{_NESTED}\)",
    rf"\(\({_NESTED}\)\)",  # contact details
    rf"\([\pL .]* [Nn]ewsroom\b{_NESTED}\)",
    # Lines that point to something on the wire's own terminal.
    r"(?m:^)[ \t]*(?:Keywords:|Source text(?: for Eikon)?:|Further company coverage:|-- Source link:).*",
    r"(?m:^).*[Dd]ouble[ -]click.*",
    r"(?:\s+(?i:reuter)|\n[ \t]*(?i:reuters))+[\s\x03]*$",  # the old sign-off
    # The legal notices of exchange disclosures.
    r"(?m:^)[ \t]*(?:NOT FOR|EJ FÖR|INTE FÖR|FÅR (?:INTE|EJ)|THIS PRESS RELEASE MAY NOT) [^\p{Ll}]*(?m:$)",
    r"(?:This information is (?:such )?information that|Denna information är sådan(?: information)? som) .*",
    _RETWEET,
    *_INLINE,
)
_IMBALANCE_HEADLINE = r"^\W*(?:NYSE |AMEX |MOC )+(?:ORDER )?IMBALANCE|^\W*ORDER IMBALANCE"
_IMBALANCE = r"(?im)^.*\b(?:order|nyse|moc) imbalances?\b.*\b(?:buy|sell) side\b.*$"


def strip_headlines(headlines: pa.StringArray) -> pa.StringArray:
    return _strip(headlines, _HEADLINE)


def strip_bodies(bodies: pa.StringArray) -> pa.StringArray:
    return _strip(bodies, _BODY)


def is_imbalance_notice(headlines: pa.StringArray) -> pa.BooleanArray:
    """Mark the exchange's automatic notices of unmatched orders before an auction."""
    return pc.match_substring_regex(headlines, _IMBALANCE_HEADLINE)


def strip_imbalance_lines(bodies: pa.StringArray) -> pa.StringArray:
    may_have_some = pc.any(pc.match_substring_regex(bodies, "(?i)mbalance")).as_py()  # a plain word is found faster
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(bodies, _IMBALANCE, "") if may_have_some else bodies)


def _strip(texts: pa.StringArray, patterns: tuple[str, ...]) -> pa.StringArray:
    """Put a space in the place of each match."""
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, "|".join(patterns), " "))
