"""Holding out the valid and test sets that a corpus lacks."""

import hashlib
from collections.abc import Sequence

from fairseq_lowres.corpus.records import Pair, text_of
from fairseq_lowres.encoding.cleaning import Cleaner

VALID_PERCENT = 5
MAX_VALID_SOURCES = 500


def hold_out(
    pairs: Sequence[Pair], cleaner: Cleaner, percents: dict[str, int | None]
) -> tuple[list[Pair], dict[str, list[Pair]]]:
    """Take these shares of the distinct sources; None asks for a small validation set.

    Equal sources stay together. They are drawn by their hash, so that a corpus with a few pairs
    more or fewer gives nearly the same sets.
    """
    keys = [text_of(cleaner.source(pair.source)) if pair.target.strip() else "" for pair in pairs]
    distinct = sorted(set(keys) - {""}, key=lambda key: hashlib.sha256(key.encode()).digest())
    homes: dict[str, str] = {}
    for split, percent in percents.items():
        size = max(round(len(distinct) * (percent or VALID_PERCENT) / 100), 1)
        if percent is None:
            size = min(size, MAX_VALID_SOURCES)
        homes |= dict.fromkeys(distinct[len(homes) : len(homes) + size], split)
    parts: dict[str, list[Pair]] = {split: [] for split in ("train", *percents)}
    for key, pair in zip(keys, pairs, strict=True):
        parts[homes.get(key, "train")].append(pair)
    return parts.pop("train"), parts
