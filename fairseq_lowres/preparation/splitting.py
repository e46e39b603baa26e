"""Holding out the valid and test sets that a corpus lacks."""

import hashlib
from collections.abc import Mapping, Sequence

VALID_PERCENT = 5
MAX_VALID_SOURCES = 500


def assign_splits(sources: Sequence[str], percents: Mapping[str, int | None]) -> list[str]:
    """Each source's split. The shares are of the distinct ones; None asks for a small set.

    Equal sources stay together. They are drawn by their hash, so that a corpus with a few pairs
    more or fewer gives nearly the same sets.
    """
    distinct = sorted(set(sources) - {""}, key=lambda key: hashlib.sha256(key.encode()).digest())
    homes: dict[str, str] = {}
    for split, percent in percents.items():
        size = max(round(len(distinct) * (percent or VALID_PERCENT) / 100), 1)
        if percent is None:
            size = min(size, MAX_VALID_SOURCES)
        homes |= dict.fromkeys(distinct[len(homes) : len(homes) + size], split)
    return [homes.get(source, "train") for source in sources]
