"""The classes of characters by which texts are split into words."""

import unicodedata
from functools import cache

import numpy as np

from newsalpha.core.kernels import kernel_part

# The classes from LETTER on make words. A digit counts as a letter, and a MARK belongs to the character before it.
OTHER, SPACE, APOSTROPHE, WIDE_BRACKET, WIDE_STOP, WIDE_COMMA, LETTER, MARK = range(8)
# The classes from UNSPACED on are of scripts in which no space ends a word. Korean has spaces, but attaches particles.
UNSPACED, KATAKANA, HANGUL = range(8, 11)

ASCII_END = 0x80  # in UTF-8, a character's first byte tells its width
_TWO_BYTE_END = 0xE0
_THREE_BYTE_END = 0xF0

_CLASSIFIED = 0x10000  # later code points, mostly emoji, part words, except for those of rare Chinese characters
_RARE_CHINESE_PLANES = (2, 3)

_SCRIPTS = {  # by the first word of a character's name in Unicode
    **dict.fromkeys(("CJK", "IDEOGRAPHIC", "HIRAGANA", "THAI", "LAO", "KHMER", "MYANMAR"), UNSPACED),
    **dict.fromkeys(("KATAKANA", "KATAKANA-HIRAGANA"), KATAKANA),
    "HANGUL": HANGUL,
}
_PUNCTUATION = {
    **dict.fromkeys("'’", APOSTROPHE),
    **dict.fromkeys("（＜：【〈", WIDE_BRACKET),
    **dict.fromkeys("。｡！？।", WIDE_STOP),
    **dict.fromkeys("，、；）】「」『』《》", WIDE_COMMA),
}
# Letters that only complete the one before: Thai's and Lao's trailing vowels, the half-width voicing marks,
# and the vowels and finals of a Korean syllable that is stored in parts.
_COMPLETING = {*"ะาำະາຳﾞﾟ", *map(chr, range(0x1160, 0x1200))}


@cache
def character_classes(splits_unspaced: bool = True) -> np.ndarray:
    """Tabulate the class of each code point. Two last entries are for rare Chinese, and for all else that follows."""
    if not splits_unspaced:
        return np.minimum(character_classes(), LETTER)
    classes = [character_class(chr(point)) for point in range(_CLASSIFIED)]
    return np.array([*classes, UNSPACED, OTHER], np.uint8)


def character_class(character: str) -> int:
    """Work out one character's class."""
    if character.isalpha():
        if character in _COMPLETING:
            return MARK
        script = unicodedata.name(character, "").removeprefix("HALFWIDTH ").partition(" ")[0]
        return _SCRIPTS.get(script, LETTER)
    if character.isalnum():
        return LETTER
    if unicodedata.category(character).startswith("M"):
        return MARK
    if character.isspace():
        return SPACE
    return _PUNCTUATION.get(character, OTHER)


@kernel_part
def wide_character(content: np.ndarray, at: int, classes: np.ndarray) -> tuple[int, int]:
    """Decode a character outside ASCII, and return its class and its width in bytes."""
    first = np.int64(content[at])
    second = np.int64(content[at + 1] & 0x3F)
    if first < _TWO_BYTE_END:
        return classes[((first & 0x1F) << 6) | second], 2
    if first < _THREE_BYTE_END:
        third = np.int64(content[at + 2] & 0x3F)
        return classes[((first & 0x0F) << 12) | (second << 6) | third], 3
    plane = ((first & 0x07) << 2) | (second >> 4)
    return classes[_CLASSIFIED if plane in _RARE_CHINESE_PLANES else _CLASSIFIED + 1], 4
