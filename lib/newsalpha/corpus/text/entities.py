"""HTML entities, such as `&rsquo;` and `&#8217;`, as the characters that they stand for."""

import html
import re
from html.entities import html5
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.storage.arrays import joined

# What follows the ampersand. A name needs its semicolon, so "R&D" and a link's "&copy=1" are no entities.
_CODE = r"[A-Za-z][A-Za-z0-9]{1,31};|#[0-9]{1,7}\b;?|#[xX][0-9A-Fa-f]{1,6}\b;?"
_AMPERSANDS = r"(?:amp;|AMP;|#0*38;|#[xX]0*26;)*"  # one for each further time that a text was escaped
_ENTITY = rf"{_AMPERSANDS}(?:{_CODE})"
_PLAINER = str.maketrans({"\N{NO-BREAK SPACE}": " ", "\N{SOFT HYPHEN}": ""})


def decode_entities(texts: pa.StringArray) -> pa.StringArray:
    """Decode named, decimal and hexadecimal entities, however many times they were escaped. All else stays."""
    has_entity = cast(pa.BooleanArray, pc.match_substring_regex(texts, f"&(?:{_CODE})").fill_null(False))
    if not pc.any(has_entity).as_py():
        return texts
    return cast(pa.StringArray, pc.replace_with_mask(texts, has_entity, _decoded(texts.filter(has_entity))))


def _decoded(texts: pa.StringArray) -> pa.StringArray:
    """Cut the texts at each ampersand, decode the start of each piece, and join the pieces again."""
    # A blank keeps the start of a text from being read as an entity. It is given an ampersand too, and both go again.
    after_blank = pc.utf8_replace_slice(texts, 0, 0, " ")
    cut = cast(pa.ListArray, pc.split_pattern(after_blank, "&"))
    pieces = cut.flatten()
    entities = pc.extract_regex(pieces, f"^(?P<entity>{_ENTITY}|)").field("entity").dictionary_encode()
    characters = pa.array([_character(entity or "") for entity in entities.dictionary.to_pylist()], pa.string())
    rests = pc.replace_substring_regex(pieces, f"^{_ENTITY}", "")
    decoded = joined(characters.take(entities.indices), rests, separator="")
    rejoined = pc.binary_join(pa.ListArray.from_arrays(cut.offsets, decoded), "")
    return cast(pa.StringArray, pc.utf8_slice_codeunits(rejoined, len("& ")))


def _character(entity: str) -> str:
    """Decode an entity that is given without its ampersand. One that HTML does not know stays as it is."""
    code = re.sub(f"^{_AMPERSANDS}", "", entity)
    if code.startswith("#") or code in html5:
        return html.unescape(f"&{code}").translate(_PLAINER)
    return f"&{code}"
