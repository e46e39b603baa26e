"""Mixing the language models of several texts, in the shares that suit the valid set."""

from collections.abc import Iterable, Sequence

import numpy as np

from fairseq_lowres.arrays.hashing import build_slots
from fairseq_lowres.arrays.numbering import split_keys
from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.parts.smt.decoder import NO_CACHE
from fairseq_lowres.parts.smt.language_model import (
    LanguageModel,
    Ngrams,
    link_suffixes,
    score_words,
)
from fairseq_lowres.preparation.training_data import TrainingData

ROUNDS = 30
# The share that all texts get evenly, as users will translate more than the valid set shows.
EVEN_SHARE = 0.02
_TINY = 1e-6  # what rounding can leave of a probability that is used up


def target_texts(data: TrainingData) -> list[Ragged]:
    """Those of each of its sources."""
    text, origins = data.aligned.text.target, data.origins
    return [text.select(np.flatnonzero(origins == at)) for at in range(len(data.sources))]


def encode_targets(data: TrainingData, lines: Iterable[str], learn: bool = True) -> Ragged:
    """Of normalised lines. Their new words join the vocabulary only if they are to be learned."""
    aligned, protect = data.aligned, data.codec.protector.protect_target
    vocabulary = aligned.vocabulary if learn else aligned.vocabulary.extension()
    return vocabulary.encode(map(aligned.tokenizer.target, map(protect, lines)))


def valid_targets(data: TrainingData) -> Ragged:
    return encode_targets(
        data, (data.codec.cleaner.target(one.target) for one in data.valid), False
    )


def fit_shares(models: Sequence[Ngrams], valid: Ragged) -> Array:
    """Those under which its words are likeliest, by expectation-maximisation."""
    probabilities = 10 ** np.array(
        [score_words(LanguageModel.of(one), NO_CACHE, valid) for one in models]
    )
    shares = even = np.full(len(models), 1 / len(models))
    for _ in range(ROUNDS):
        parts = shares[:, None] * probabilities
        shares = (parts / parts.sum(0)).mean(1)
    return (1 - EVEN_SHARE) * shares + EVEN_SHARE * even


def interpolate(models: Sequence[Ngrams], shares: Array) -> Ngrams:
    """They list the same n-grams. Each context backs off with what its listed words leave over."""
    keys = models[0].keys
    probabilities = np.zeros(len(keys))
    for share, model in zip(shares, models, strict=True):
        probabilities += share * 10 ** model.log_probs.astype(np.float64)
    contexts, suffixes = split_keys(keys[1:])[0], link_suffixes(build_slots(keys, len(keys)), keys)
    left, shorter_left = (
        (1 - np.bincount(contexts, listed[1:], len(keys))).clip(_TINY)
        for listed in (probabilities, probabilities[suffixes])
    )
    return Ngrams.of(keys, probabilities, np.r_[1, left[1:] / shorter_left[1:]])
