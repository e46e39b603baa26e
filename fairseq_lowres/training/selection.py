"""`--system best`: train every part, combine them, and keep what scores best on valid."""

import logging
import time
from dataclasses import replace
from operator import ge
from typing import Any

from fairseq_lowres.adaptation.styles import StyleClassifier
from fairseq_lowres.evaluation.scoring import Scorer
from fairseq_lowres.parts import PARTS, part_class
from fairseq_lowres.parts.interface import Part
from fairseq_lowres.parts.job import TrainingJob
from fairseq_lowres.preparation.training_data import TrainingData
from fairseq_lowres.translation.combination import Combination
from fairseq_lowres.translation.translator import Translator

logger = logging.getLogger(__name__)

# Unless --minutes says otherwise: for a corpus of up to `LARGE_PAIRS`, and for a larger one.
USUAL_MINUTES, LARGE_PAIRS = (27, 55), 25_000
# The combination is tuned after the last part is trained, in this share of the time.
COMBINING_SHARE = 0.06
# That part and the combination are then scored on valid, which takes this many times as long as
# it took for the part before.
SCORING_RATIO = 5

Scores = tuple[float, float]


def minutes_for(job: TrainingJob) -> float:
    return job.settings.minutes or USUAL_MINUTES[job.data.corpus_size > LARGE_PAIRS]


def valid_scores(translator: Translator, data: TrainingData) -> Scores:
    output = translator.translate_sources(data.valid, "valid")
    return scores_of(output, data, translator.target_lang)


def scores_of(output: list[str], data: TrainingData, lang: str) -> Scores:
    """BLEU and chrF on the valid set, as `lowres score` gives them."""
    scorer = Scorer(lang, ("bleu", "chrf"))
    scores = scorer.score(output, [pair.target for pair in data.valid])
    return scores["bleu"], scores["chrf"]


def train_best(job: TrainingJob, started: float) -> tuple[Translator, Scores, dict[str, Any]]:
    """Also returns its scores, and what the manifest should say."""
    # SciPy is slow to import.
    from fairseq_lowres.adaptation.clustering import find_styles
    from fairseq_lowres.parts.tuning_set import TuningSet
    from fairseq_lowres.training.combining import tune_combination, tune_styles
    from fairseq_lowres.training.style_list import describe_styles, format_style

    data, aligned = job.data, job.data.aligned
    kinds = {name: kind for name in PARTS if (kind := part_class(name)).suits(job)}
    translators: dict[str, Translator] = {}
    scores: dict[str, Scores] = {}

    def enter(name: str, *ways: Translator) -> float:
        """Keeps the best of them. Returns the seconds that scoring one took."""
        start = time.monotonic()
        scored = ((way, valid_scores(way, data)) for way in ways)
        translators[name], scores[name] = max(scored, key=lambda one: sum(one[1]))
        logger.info("%s: valid BLEU %.2f, chrF %.2f", name, *scores[name])
        return (time.monotonic() - start) / len(ways)

    classifier = None
    if (styles := find_styles(aligned.text, aligned.links, data.corpus_size)) is not None:
        logger.info("the corpus is written in %d styles", styles.max() + 1)
        classifier = StyleClassifier.learn(aligned.text, aligned.tokenizer, styles)

    parts: dict[str, Part] = {}
    budget, scoring = 60 * minutes_for(job), 0.0
    for name, kind in kinds.items():
        deadline = started + (1 - COMBINING_SHARE) * budget - SCORING_RATIO * scoring
        late = max(deadline - time.monotonic(), 0) < kind.min_seconds
        if late and not job.output.holds_progress():
            logger.info("no time is left for the %s part", name)
            continue
        try:
            part = replace(job, deadline=deadline, styles=styles).train(name)
        except KeyboardInterrupt:
            # A part that has checkpoints stops by itself at the first Ctrl-C. This is the second.
            if not translators or job.output.holds_progress():
                raise
            logger.info("keeping the best model so far; press Ctrl-C again to quit at once")
            break
        scoring = enter(name, Translator(data.codec, Combination({name: part})))
        if classifier and part.reads_styles:
            styled = f"{name} with styles"
            scoring = enter(styled, *tune_styles({name: part}, classifier, data))
            part, guessing = translators[styled].combination.parts[name], translators[styled].styles
            if not any(other.reads_styles for other in parts.values()):
                helps = sum(scores[styled]) > sum(scores[name])
                classifier = guessing if helps else classifier.without_guessing()
        if part.combines:
            parts[name] = part
    if len(parts) > 1 and TuningSet.of(data.valid, data.codec).is_large_enough:
        enter("combined", tune_combination(parts, classifier, data))

    winner = translators[chosen := choose_system(scores)]
    details: dict[str, Any] = {
        "valid": {name: {"bleu": bleu, "chrf": chrf} for name, (bleu, chrf) in scores.items()}
    }
    used = winner.combination.parts
    if classifier and styles is not None and any(part.reads_styles for part in used.values()):
        if not winner.styles:  # they still serve --style and approved translations
            winner.styles = classifier.without_guessing()
            scores[chosen] = valid_scores(winner, data)
        details["style_list"] = describe_styles(classifier, styles, data)
        logger.info("%s", "\n".join(map(format_style, details["style_list"])))
    logger.info("using %s%s", " and ".join(used), ", with styles" if winner.styles else "")
    return winner, scores[chosen], details


def choose_system(scores: dict[str, Scores]) -> str:
    """By BLEU plus chrF. A combination must not be below the best single part in either."""

    def total(name: str) -> float:
        return sum(scores[name])

    single = max((name for name in scores if name in PARTS), key=total)
    allowed = [
        name
        for name in reversed(scores)  # of equals, the fullest combination wins
        if name not in PARTS and all(map(ge, scores[name], scores[single]))
    ]
    return max([*allowed, single], key=total)
