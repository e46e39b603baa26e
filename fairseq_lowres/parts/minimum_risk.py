"""Minimum-risk training: weights under which the best of each n-best list scores well."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from fairseq_lowres.arrays.ragged import Array, row_argmax, row_starts
from fairseq_lowres.evaluation.metrics import METRICS
from fairseq_lowres.evaluation.segments import BLEU_STATISTICS

METRIC_KEYS = ("bleu", "chrf")
# Points of BLEU plus chrF that a unit change of the weights must earn, times the sentences.
REGULARIZATION = 8.0
# Scores are multiplied by this before the softmax. Under a flatter one, the best gain comes from
# the candidates that would never be chosen, and the weights that it leads to are far off.
SHARPNESS = 5.0
# chrF favours recall, so output that is longer than the references costs this much.
PADDING_COST = 30.0
NGRAM_SMOOTHING = 0.1
# BLEU takes whole lengths, so the expected statistics are counted in units this much finer.
_RESOLUTION = 1e12
_STEP = 1e-3
# Smaller probabilities would sink to where float32 arithmetic is very slow.
_LEAST_LOG = -30.0


class NbestLists(NamedTuple):
    """The candidates of all sentences, one list after another."""

    sizes: Array
    features: Array
    statistics: Array  # BLEU's, then chrF's

    def select(self, chosen: Array) -> "NbestLists":
        """The lists for which `chosen` is true."""
        rows = chosen.repeat(self.sizes)
        return NbestLists(self.sizes[chosen], self.features[rows], self.statistics[rows])

    def totals(self, weights: Array) -> Array:
        """The summed statistics of each list's best."""
        return self.statistics[row_argmax(self.features @ weights, self.sizes)].sum(0)

    def quality(self, weights: Array) -> float:
        return objective(self.totals(weights))


def _excess(length: float, other: float) -> float:
    """The share by which a length is above another, with the corner at zero rounded off."""
    return float(np.logaddexp(0, 200 * (length / (other + 1e-6) - 1)) / 200)


def objective(totals: Array) -> float:
    """BLEU plus chrF from summed statistics, smoothed so that they have a slope anywhere."""
    length, wanted, *ngrams = totals[:BLEU_STATISTICS].tolist()
    characters = totals[BLEU_STATISTICS:].tolist()
    smoothed = [length, length * (1 + _excess(wanted, length))]
    smoothed += (count + NGRAM_SMOOTHING for count in ngrams)
    bleu = METRICS["bleu"].score([_RESOLUTION * count for count in smoothed])
    return bleu + METRICS["chrf"].score(characters) - PADDING_COST * _excess(*characters[:2])


def fit_weights(lists: NbestLists, start: Array, regularization: float = REGULARIZATION) -> Array:
    """A softmax over each list gives expected statistics, which make the objective smooth."""
    sizes, starts = lists.sizes, row_starts(lists.sizes)

    def over_own_list(operation: np.ufunc, values: Array) -> Array:
        return operation.reduceat(values, starts).repeat(sizes, 0)

    features = (np.add.reduceat(lists.features, starts) / -sizes[:, None]).repeat(sizes, 0)
    features += lists.features
    spreads = np.sqrt(np.einsum("cf,cf->f", features, features) / len(features)).clip(0.3)
    # Each step reads these twice, which takes half as long in single precision.
    features, statistics = features.astype(np.float32), lists.statistics.astype(np.float32)
    steps = _STEP * np.eye(statistics.shape[1])
    penalty = regularization / len(sizes)

    def loss(change: Array) -> tuple[float, Array]:
        scores = features @ (SHARPNESS * start + change / spreads).astype(np.float32)
        probabilities = np.exp((scores - over_own_list(np.maximum, scores)).clip(_LEAST_LOG))
        probabilities /= over_own_list(np.add, probabilities)
        totals = (probabilities @ statistics).astype(np.float64)
        reached = objective(totals)
        slopes = [(objective(moved) - reached) / _STEP for moved in totals + steps]
        gains = statistics @ np.array(slopes, np.float32)
        gains -= over_own_list(np.add, probabilities * gains)
        slope = (probabilities * gains) @ features / spreads
        return float(penalty * change @ change - reached), 2 * penalty * change - slope

    found = minimize(
        loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", options={"maxiter": 60}
    )
    return start + found.x / spreads / SHARPNESS
