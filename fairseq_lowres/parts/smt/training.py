"""Estimating the phrase-based part's tables."""

import logging
from dataclasses import replace

import numpy as np

from fairseq_lowres.adaptation.styles import TARGET_SMOOTHING, style_ratios
from fairseq_lowres.arrays.numbering import pair_keys, split_keys
from fairseq_lowres.arrays.ragged import Ragged
from fairseq_lowres.cores import both, release_freed_memory
from fairseq_lowres.encoding.word_tokens import is_word
from fairseq_lowres.parts.job import TrainingJob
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
from fairseq_lowres.parts.smt.precedents import Precedents
from fairseq_lowres.parts.smt.styling import StyleTables
from fairseq_lowres.parts.smt.tuning import Tuner
from fairseq_lowres.parts.smt.unknown_words import UnknownWords
from fairseq_lowres.parts.tuning_set import TuningSet

logger = logging.getLogger(__name__)

ORDER = 4
MIN_CHARACTER_MODEL_PAIRS = 200
TUNING_ROUNDS = 6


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
    precedents = Precedents.learn(text, counting)
    part = SmtPart(
        codec, aligned.tokenizer, model, characters, unknown, styles, precedents, weights
    )
    if not (tuning := TuningSet.of(job.data.valid, codec)).is_large_enough:
        if job.data.valid:
            logger.info("the valid set is too small to tune the weights on")
        return part
    return replace(part, weights=Tuner(part, tuning).tune(weights, TUNING_ROUNDS, job.deadline))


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
