"""Estimating the phrase-based part's tables, and tuning its weights."""

import logging
import time
from dataclasses import replace
from operator import itemgetter

import numpy as np

from fairseq_lowres.adaptation.styles import TARGET_SMOOTHING, style_ratios
from fairseq_lowres.arrays.numbering import pair_keys, split_keys
from fairseq_lowres.arrays.ragged import Array, Ragged, row_numbers
from fairseq_lowres.cores import both, release_freed_memory
from fairseq_lowres.encoding.word_tokens import is_word
from fairseq_lowres.parts.job import TrainingJob
from fairseq_lowres.parts.minimum_risk import REGULARIZATION, NbestLists, fit_weights, objective
from fairseq_lowres.parts.smt.arpa import read_arpa
from fairseq_lowres.parts.smt.character_model import learn_character_model
from fairseq_lowres.parts.smt.decoder import WEIGHTS
from fairseq_lowres.parts.smt.interpolation import (
    encode_targets,
    fit_shares,
    interpolate,
    target_texts,
    valid_targets,
)
from fairseq_lowres.parts.smt.kneser_ney import estimate, estimate_each
from fairseq_lowres.parts.smt.language_model import Ngrams
from fairseq_lowres.parts.smt.part import SmtPart
from fairseq_lowres.parts.smt.phrase_model import PhraseModel
from fairseq_lowres.parts.smt.phrase_table import MAX_PHRASE_WORDS, trace_table
from fairseq_lowres.parts.smt.styling import StyleTables
from fairseq_lowres.parts.smt.token_scoring import TokenScorer
from fairseq_lowres.parts.smt.unknown_words import UnknownWords
from fairseq_lowres.parts.tuning_set import TuningSet
from fairseq_lowres.progress import tracked

logger = logging.getLogger(__name__)

ORDER = 4
MIN_CHARACTER_MODEL_PAIRS = 200
TUNING_ROUNDS = 6
RETUNING_ROUNDS = 3  # these start from tuned weights
FIRST_REGULARIZATION = 100.0
TUNING_CANDIDATES = 50
TUNING_BEAM = 40
# Under cautious weights no candidate borrows a draft's words, so tuning also starts from these.
TRUSTING = {"drafted": 1.2, "lent": 0.3}
# A good draft shows the way. This share of the beam is then used, unless it loses so many points.
DRAFTED_SHARE, MAX_NARROWING_LOSS = 0.3, 0.3


def train_smt(job: TrainingJob) -> SmtPart:
    logger.info("estimating the phrase table and the language model")
    aligned, codec = job.data.aligned, job.data.codec
    text, alignments, transliteration = aligned.text, aligned.alignments, aligned.transliteration
    counting = None if job.weights is None else job.weights[job.data.origins]

    def words() -> tuple[PhraseModel, StyleTables | None, UnknownWords]:
        table, places = trace_table(text, alignments, MAX_PHRASE_WORDS, counting)
        styles = None if job.styles is None else _style_tables(job, places())
        del places
        model = PhraseModel(text.vocabulary, table, _language_model(job), MAX_PHRASE_WORDS)
        counts, may_drop = aligned.counts(0), not aligned.readable
        return model, styles, UnknownWords(counts, *aligned.inflection, transliteration, may_drop)

    def letters() -> PhraseModel | None:
        if len(word_pairs) < MIN_CHARACTER_MODEL_PAIRS:
            return None
        return learn_character_model(word_pairs, target_words, transliteration)

    word_pairs, target_words = aligned.word_pairs, list(filter(is_word, aligned.counts(1)))
    release_freed_memory()
    of_words, characters = both(words, letters)
    model, styles, unknown = of_words
    release_freed_memory()
    weights = np.array(list(WEIGHTS.values()))
    part = SmtPart(codec, aligned.tokenizer, model, characters, unknown, styles, weights)
    if not (tuning := TuningSet.of(job.data.valid, codec)).is_large_enough:
        if job.data.valid:
            logger.info("the valid set is too small to tune the weights on")
        return part
    return replace(part, weights=tune(part, tuning, TUNING_ROUNDS, job.deadline))


def _style_tables(job: TrainingJob, places: Ragged) -> StyleTables:
    assert job.styles is not None
    text, styles = job.data.aligned.text, job.styles
    lines = text.source.row_numbers[places.values]
    styled = lines < len(styles)  # a dictionary's entries have none
    keys = pair_keys(places.row_numbers[styled], styles[lines[styled]])
    keys, counts = np.unique(keys, return_counts=True)
    entries, own = split_keys(keys)
    return StyleTables(
        style_ratios(text.target, styles, len(text.words), TARGET_SMOOTHING),
        np.searchsorted(entries, np.arange(len(places.starts))).astype(np.int32),
        own.astype(np.int8),
        (counts / len(job.data.aligned.alignments)).astype(np.float32),
        np.bincount(styles) / len(styles),
    )


def _language_model(job: TrainingJob) -> Ngrams:
    data = job.data
    for path in job.settings.lm:
        return read_arpa(path, data.aligned.vocabulary)
    texts = target_texts(data) + [encode_targets(data, text) for text in data.monolingual]
    texts = [text for text in texts if len(text.sizes)]
    if len(texts) == 1 or not data.valid:
        return estimate(Ragged.join(texts), ORDER)
    models = estimate_each(texts, ORDER)
    return interpolate(models, fit_shares(models, valid_targets(data)))


def retune(part: SmtPart, tuning: TuningSet) -> SmtPart:
    """For requests that have styles or drafts."""

    def tuned(weights: Array) -> SmtPart:
        return replace(part, weights=tune(replace(part, weights=weights), tuning, RETUNING_ROUNDS))

    if not any(request.drafts for request in tuning.requests):
        return tuned(part.weights)

    def quality(one: SmtPart) -> float:
        texts = [[own[0].text] for own in one.propose(tuning.requests, 1)]
        return objective(tuning.statistics(texts).sum(0))

    trusting = np.array(list((dict(zip(WEIGHTS, part.weights, strict=True)) | TRUSTING).values()))
    reached, wide = max(
        ((quality(one), one) for one in map(tuned, (part.weights, trusting))), key=itemgetter(0)
    )
    narrow = replace(wide, drafted_share=DRAFTED_SHARE)
    return narrow if reached - quality(narrow) < MAX_NARROWING_LOSS else wide


def tune(part: SmtPart, tuning: TuningSet, rounds: int, deadline: float | None = None) -> Array:
    """Decode and refit in turn, on all the candidates so far. Returns the weights that did best.

    The candidates say little about distant weights, so steps grow only while they succeed.
    """
    space, merged = part.search_space(tuning.requests), None
    space = space._replace(beam=min(space.beam, TUNING_BEAM))
    scorer = TokenScorer(tuning, part.tokenizer, space.vocabulary, space.options.targets.values)
    weights = best_weights = part.weights
    best, regularization = -np.inf, FIRST_REGULARIZATION
    for left in tracked(range(rounds, -1, -1), "tuning"):
        found = part.decode(space, weights, TUNING_CANDIDATES if left else 1)
        lists = NbestLists(
            found.sizes, found.features, scorer.statistics(found.targets, found.sizes)
        )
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


def _merge(rounds: list[NbestLists]) -> NbestLists:
    """Each sentence's candidates together, and each of them once."""
    columns = ((row_numbers(one.sizes), one.features, one.statistics) for one in rounds)
    sentences, features, statistics = map(np.concatenate, zip(*columns, strict=True))
    digests = features @ np.random.default_rng(0).random(features.shape[1])
    order = np.lexsort((digests, sentences))
    kept = order[np.r_[True, (np.diff(digests[order]) > 1e-9) | (np.diff(sentences[order]) > 0)]]
    return NbestLists(np.bincount(sentences[kept]), features[kept], statistics[kept])
