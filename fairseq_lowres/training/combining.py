"""Tuning parts to work together, and with styles."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fairseq_lowres.adaptation.styles import StyleClassifier
from fairseq_lowres.arrays.ragged import Array
from fairseq_lowres.parts.interface import Features, Part, Request
from fairseq_lowres.parts.minimum_risk import NbestLists, fit_weights, objective
from fairseq_lowres.parts.tuning_set import TuningSet
from fairseq_lowres.preparation.training_data import TrainingData
from fairseq_lowres.translation.combination import Combination, with_drafts
from fairseq_lowres.translation.translator import Translator

# Any part may be the one to trust, and tuning does not get from one to another. So it starts once
# from each, with the other parts' first weights scaled by this.
DISTRUST = 0.2
# Scoring each other's candidates takes the parts as long as all the rest of translating, so it must
# earn this much BLEU plus chrF. A smaller gain is within what tuning gives or takes by chance.
MIN_JUDGING_GAIN = 1.0


def tune_combination(
    parts: Mapping[str, Part], styles: StyleClassifier | None, data: TrainingData
) -> Translator:
    untuned = Translator(data.codec, Combination(parts), styles)
    tuning = TuningSet.of(data.valid, untuned.codec)
    sentences = [source.sentence for source in tuning.sources]
    requests = untuned.requests(sentences)
    if styles:
        # The same weights serve a cautious guess and a style that is known, so they see both.
        # On guesses alone, tuning would undo the caution with greater weights.
        known = styles.shown_around(map(data.codec.protector.protect_target, tuning.references))
        requests[::2] = map(Request, sentences[::2], known[::2])
    drafters = [part for part in parts.values() if not part.reads_drafts and len(parts) > 1]
    drafted = with_drafts(requests, (part.propose(requests, 1) for part in drafters))
    if tuning.is_large_enough:
        parts = {
            name: part.tuned(replace(tuning, requests=drafted)) for name, part in parts.items()
        }
    weights = _fit(parts, replace(tuning, requests=requests)) if len(parts) > 1 else {}
    return Translator(data.codec, Combination(parts, weights), styles)


def tune_styles(
    part: Mapping[str, Part], styles: StyleClassifier, data: TrainingData
) -> list[Translator]:
    """One part with each way to choose its styles that is worth trying on the valid set."""
    targets = (data.codec.cleaner.target(pair.target) for pair in data.valid)
    if not (expecting := styles.expecting(map(data.codec.protector.protect_target, targets))):
        return [tune_combination(part, styles, data)]
    # A source's topic may suggest the very style that the valid set avoids.
    combination = tune_combination(part, expecting.trusting(0), data).combination
    ways = styles, expecting, expecting.trusting(0)
    return [Translator(data.codec, combination, way) for way in ways]


def _fit(parts: Mapping[str, Part], tuning: TuningSet) -> Features:
    starts = [
        {
            f"{name}.{feature}": weight * (1 if name == trusted else DISTRUST)
            for name, part in parts.items()
            for feature, weight in part.first_weights.items()
        }
        for trusted in parts
    ]
    combination = Combination(parts, starts[0])
    judged = combination.judge(tuning.requests, combination.propose(tuning.requests, 1))
    features = [[one.features.get(name, 0) for name in starts[0]] for own in judged for one in own]
    statistics = tuning.statistics([[one.text for one in own] for own in judged])
    lists = NbestLists(np.array(list(map(len, judged))), np.array(features), statistics)

    slow = {f"{name}.{one}" for name, part in parts.items() for one in part.scored_features}
    names, firsts = np.array([*starts[0]]), np.array([[*start.values()] for start in starts])
    quick = ~np.isin(names, [*slow])
    without = lists._replace(features=lists.features[:, quick]), firsts[:, quick]
    if _held_out_quality(lists, firsts) - _held_out_quality(*without) < MIN_JUDGING_GAIN:
        names, (lists, firsts) = names[quick], without
    return dict(zip(names.tolist(), _best_fit(lists, firsts).tolist(), strict=True))


def _best_fit(lists: NbestLists, starts: Array) -> Array:
    return max((fit_weights(lists, start) for start in starts), key=lists.quality)


def _held_out_quality(lists: NbestLists, starts: Array) -> float:
    """Each half of the sentences is ranked by the weights that were fitted to the other."""
    chosen = np.arange(len(lists.sizes)) // 2 % 2 == 0  # two by two, as the styles take turns
    first, second = lists.select(chosen), lists.select(~chosen)
    return objective(
        first.totals(_best_fit(second, starts)) + second.totals(_best_fit(first, starts))
    )
