"""Intervals and p-values by the paired bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

LEVEL = 0.05
_DRAWS_AT_ONCE = 2**21


class Resampling(NamedTuple):
    samples: int
    seed: int

    def totals(self, statistics: np.ndarray) -> np.ndarray:
        """From (segments, statistics) to (1 + samples, statistics); the test set's own come first.

        All columns get the same draws, which is what pairs the systems.
        """
        size = len(statistics)
        statistics = statistics.astype(float)
        chance, step = np.random.default_rng(self.seed), max(_DRAWS_AT_ONCE // size, 1)
        totals = [statistics.sum(axis=0)]
        for start in range(0, self.samples, step):
            draws = chance.choice(size, (min(step, self.samples - start), size))
            weights = np.array([np.bincount(row, minlength=size) for row in draws], float)
            totals.append(weights @ statistics)
        return np.vstack(totals)


class _SeedVariance(NamedTuple):
    """Of a mean over training runs."""

    observed: float
    beyond_sentences: float  # the part that resampling the sentences does not already show
    freedom: int


@dataclass(frozen=True)
class Estimate:
    """A score or, by subtraction, a paired difference. It has no interval without samples."""

    value: float
    samples: np.ndarray
    seeds: tuple[_SeedVariance, ...] = ()

    @classmethod
    def of_runs(cls, scores: Sequence[Sequence[float]] | np.ndarray) -> "Estimate":
        """The mean of (runs, 1 + samples) scores, which follow `Resampling.totals`."""
        table = np.array(scores, float)
        mean, runs = table.mean(axis=0), len(table)
        if runs == 1 or len(mean) == 1:
            return cls(float(mean[0]), mean[1:])
        observed = table[:, 0].var(ddof=1)
        # Equally good runs differ too, as each is lucky on other sentences.
        luck = (table - mean)[:, 1:].var(axis=1).sum() / (runs - 1)
        seeds = _SeedVariance(observed / runs, max(observed - luck, 0) / runs, runs - 1)
        return cls(float(mean[0]), mean[1:], (seeds,) if observed else ())

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.value - other.value, self.samples - other.samples, self.seeds + other.seeds
        )

    def _student(self) -> tuple[float, float] | None:
        """Standard error and Satterthwaite's degrees of freedom, where seeds play a part.

        Resampling the seeds instead would be far too sure of itself with three or five of them.
        """
        variance = self.samples.var() + sum(part.beyond_sentences for part in self.seeds)
        if not self.seeds or not variance:
            return None
        freedom = variance**2 / sum(part.observed**2 / part.freedom for part in self.seeds)
        return variance**0.5, max(freedom, min(part.freedom for part in self.seeds))

    @property
    def interval(self) -> tuple[float, float] | None:
        if not len(self.samples):
            return None
        if student := self._student():
            from scipy.special import stdtrit

            margin = float(student[0] * stdtrit(student[1], 1 - LEVEL / 2))
            return self.value - margin, self.value + margin
        ordered, tail = np.sort(self.samples), int(len(self.samples) * LEVEL / 2)
        return float(ordered[tail]), float(ordered[-1 - tail])

    @property
    def p_value(self) -> float | None:
        """Two-sided, against a true value of 0."""
        if not len(self.samples):
            return None
        if student := self._student():
            from scipy.special import stdtr

            return float(2 * stdtr(student[1], -abs(self.value) / student[0]))
        centred = np.abs(self.samples - self.samples.mean())
        # Rounding must not turn a tie into a difference.
        extreme = int((centred >= abs(self.value) - 1e-9).sum())
        return (extreme + 1) / (len(centred) + 1)
