"""Tuning the combination, and choosing between it and its parts."""

import logging
from dataclasses import replace

import numpy as np

from fairseq_lowres.corpus.records import text_of
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.systems.best.combination import RESCORING_WEIGHTS, Combination
from fairseq_lowres.systems.neural.engine import Engine
from fairseq_lowres.systems.smt.system import Smt
from fairseq_lowres.systems.smt.training import tune
from fairseq_lowres.systems.tuning import Lists, fit_weights
from fairseq_lowres.systems.validation import TuningSet

logger = logging.getLogger(__name__)

COMBINED = "combined"
TUNING_ROUNDS = 3  # it starts from the statistical system's tuned weights


def combine(codec: Codec, engine: Engine, smt: Smt, tuning: TuningSet) -> Combination:
    smt = replace(smt)
    combination = Combination(codec, engine, smt, smt.weights)
    drafts = combination.drafts(tuning.sentences)
    tune(smt, smt.pose(list(map(text_of, tuning.sentences)), drafts), tuning.judge, TUNING_ROUNDS)
    found = combination.candidates(tuning.sentences, drafts)
    lists = Lists(found.counts, found.features, tuning.judge(found.texts))
    combination.weights = fit_weights(lists, np.r_[smt.weights / 2, [*RESCORING_WEIGHTS.values()]])
    return combination


def choose_system(scores: dict[str, tuple[float, float]]) -> str:
    """By BLEU plus chrF. The combination must not be below the best single system in either."""
    single = max((name for name in scores if name != COMBINED), key=lambda name: sum(scores[name]))
    if COMBINED in scores and min(np.subtract(scores[COMBINED], scores[single])) >= 0:
        return COMBINED
    return single
