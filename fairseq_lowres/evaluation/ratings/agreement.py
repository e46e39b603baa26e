"""How far raters agree. A unit is the answers that one translation got."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np


class Agreement(NamedTuple):
    units: int  # with two answers or more
    alpha: float | None  # undefined if all answers are the same
    same: float | None  # the per cent of pairs of answers


def agreement(units: Iterable[Sequence[int]]) -> Agreement:
    """Krippendorff's alpha for ordinal answers, which allows for missing ones."""
    shared = [unit for unit in units if len(unit) > 1]
    if not shared:
        return Agreement(0, None, None)
    values = 1 + max(map(max, shared))
    counts = np.array([np.bincount(unit, minlength=values) for unit in shared])
    answers, totals = counts.sum(axis=1), counts.sum(axis=0)
    ranks = totals.cumsum() - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    observed = (((counts @ distances) * counts).sum(axis=1) / (answers - 1)).sum()
    expected = totals @ distances @ totals / (totals.sum() - 1)
    same = (counts * (counts - 1)).sum() / (answers * (answers - 1)).sum()
    alpha = float(1 - observed / expected) if expected else None
    return Agreement(len(shared), alpha, float(100 * same))
