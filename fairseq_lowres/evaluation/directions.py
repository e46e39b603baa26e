"""Which way a text runs."""

import unicodedata
from collections import Counter


def is_right_to_left(text: str) -> bool:
    """By most of its letters: the first one, which browsers go by, may begin a Latin name."""
    classes = Counter(map(unicodedata.bidirectional, text))
    return classes["R"] + classes["AL"] > classes["L"]
