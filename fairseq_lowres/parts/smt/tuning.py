"""Tuning the weights of the phrase-based part's search on the valid set."""

import logging
import math
import time
from dataclasses import replace
from operator import itemgetter

import numpy as np

from fairseq_lowres.arrays.ragged import Array, row_numbers
from fairseq_lowres.parts.interface import Features
from fairseq_lowres.parts.minimum_risk import REGULARIZATION, NbestLists, fit_weights
from fairseq_lowres.parts.smt.decoder import WEIGHTS
from fairseq_lowres.parts.smt.part import SmtPart
from fairseq_lowres.parts.smt.token_scoring import TokenScorer
from fairseq_lowres.parts.tuning_set import TuningSet
from fairseq_lowres.progress import tracked

logger = logging.getLogger(__name__)

RETUNING_ROUNDS = 3  # these start from tuned weights
FIRST_REGULARIZATION = 100.0
TUNING_CANDIDATES = 50
TUNING_BEAM = 40
# Tuning takes small steps, so it must start near the trust that a draft deserves. Under the usual
# weights, a poor draft leads the search astray, and no candidate borrows a good one's words.
IGNORING = {"drafted": 0.0, "drafted_pairs": 0.0, "drafted_joints": 0.0}
TRUSTING = {"drafted": 1.2, "lent": 0.3}
# For styles that differ in topic more than in wording.
FAINT_STYLES = {"style": 0.4, "provenance": 0.1}
# A good draft shows the way. This share of the beam is then used, unless it loses so many points.
DRAFTED_SHARE, MAX_NARROWING_LOSS = 0.3, 0.3


class Tuner:
    def __init__(self, part: SmtPart, tuning: TuningSet) -> None:
        self._part = part
        self._space = space = part.search_space(tuning.requests)
        offered = space.options.targets.values
        self._scorer = TokenScorer(tuning, part.tokenizer, space.vocabulary, offered)

    def _search(self, weights: Array, count: int, beam: int = TUNING_BEAM) -> NbestLists:
        found = self._part.decode(self._space._replace(beam=beam), weights, count)
        statistics = self._scorer.statistics(found.targets, found.sizes)
        return NbestLists(found.sizes, found.features, statistics)

    def quality(self, weights: Array, beam: int = TUNING_BEAM) -> float:
        return self._search(weights, 1, beam).quality(weights)

    def tune(self, weights: Array, rounds: int, deadline: float | None = None) -> Array:
        """Decode and refit in turn, on all the candidates so far. Returns the best weights.

        The candidates say little about distant weights, so steps grow only while they succeed.
        """
        best, best_weights, regularization, merged = -np.inf, weights, FIRST_REGULARIZATION, None
        for left in tracked(range(rounds, -1, -1), "tuning"):
            lists = self._search(weights, TUNING_CANDIDATES if left else 1)
            reached = lists.quality(weights)
            logger.debug("%d rounds left: BLEU plus chrF %.2f", left, reached)
            if reached > best:
                best, best_weights = reached, weights
                regularization = max(regularization / 2, REGULARIZATION)
            else:
                regularization *= 3
            if not left or (deadline and time.monotonic() > deadline):
                break
            merged = _merge([lists, merged] if merged else [lists])
            weights = fit_weights(merged, best_weights, regularization)
        return best_weights


def retune(part: SmtPart, tuning: TuningSet) -> SmtPart:
    """For requests that have styles or drafts."""
    tuner, usual = Tuner(part, tuning), dict(zip(WEIGHTS, part.weights, strict=True))

    def best_first(*changes: Features) -> list[Array]:
        starts = (np.array([*{**usual, **change}.values()]) for change in changes)
        return sorted(starts, key=tuner.quality, reverse=True)

    if not any(request.drafts for request in tuning.requests):
        start = best_first({}, FAINT_STYLES)[0]
        return replace(part, weights=tuner.tune(start, RETUNING_ROUNDS))
    tuned = (tuner.tune(start, RETUNING_ROUNDS) for start in best_first(IGNORING, {}, TRUSTING)[:2])
    reached, weights = max(
        ((tuner.quality(one, part.beam), one) for one in tuned), key=itemgetter(0)
    )
    loss = reached - tuner.quality(weights, math.ceil(DRAFTED_SHARE * part.beam))
    share = DRAFTED_SHARE if loss < MAX_NARROWING_LOSS else 1.0
    return replace(part, weights=weights, drafted_share=share)


def _merge(rounds: list[NbestLists]) -> NbestLists:
    """Each sentence's candidates together, and each of them once."""
    columns = ((row_numbers(one.sizes), one.features, one.statistics) for one in rounds)
    sentences, features, statistics = map(np.concatenate, zip(*columns, strict=True))
    digests = features @ np.random.default_rng(0).random(features.shape[1])
    order = np.lexsort((digests, sentences))
    kept = order[np.r_[True, (np.diff(digests[order]) > 1e-9) | (np.diff(sentences[order]) > 0)]]
    return NbestLists(np.bincount(sentences[kept]), features[kept], statistics[kept])
