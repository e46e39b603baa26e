"""Judging which of its corpus's styles a text should be translated in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fairseq_lowres.arrays.numbering import Vocabulary, distinct_pairs
from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.corpus.records import Sentence, text_of
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.tokenizer import Tokenizer
from fairseq_lowres.errors import UserError
from fairseq_lowres.files import read_json, write_json

if TYPE_CHECKING:
    from fairseq_lowres.adaptation.memory import Recent
    from fairseq_lowres.alignment.word_alignment import Bitext

RATIOS_FILE, VOCABULARY_FILE = "ratios.npz", "vocabulary.json"
NEUTRAL = "neutral"
SMOOTHING, TARGET_SMOOTHING = 1.0, 0.5
# A neighbour's say falls by a factor of e over this many words.
REACH = 200
# Words on one topic are not independent witnesses, so any number count as this many at most,
# and half of that is reached with the second number.
MAX_WITNESSES, HALFWAY_WORDS = 35, 60
# The probability that a line belongs with its neighbours.
COHERENCE = 0.98
# Source words show a text's topic, and not who will translate it. So a guess from them has only
# this share of the mix, and the rest is the usual mix. More harms sources that the corpus lacks.
TRUST = 0.3
# The share rises to 1 as the best style's lead, in natural logarithms for each word, goes from the
# first of these to the second. Books that a corpus lacks have seldom reached the first.
DECISIVE_LEAD = 0.15, 0.25
# A guess from so many words gets half of that.
HALF_TRUSTED_WORDS = 20
MIXING_ROUNDS = 30
# A sample has a mix of its own if that explains it so much better, in natural logarithms a word.
MIN_SAMPLE_GAIN = 0.08
# The neutral part of such a mix, as users will translate more than the sample shows.
NEUTRAL_SHARE = 0.03


def style_ratios(side: Ragged, styles: Array, words: int, smoothing: float) -> Array:
    """(words + 1, styles): how much commoner a word is in a style than in the whole corpus.

    `styles` are those of the first lines, and any others are left out. The last row is for the
    words that the corpus lacks.
    """
    side = side.select(np.arange(len(styles)))
    lines, seen = distinct_pairs(side.row_numbers, side.values)  # once a line
    counts = np.zeros((words + 1, styles.max() + 1), np.float32)
    np.add.at(counts, (seen, styles[lines]), 1)
    expected = counts.sum(1, keepdims=True) * (counts.sum(0) / counts.sum())
    return (counts + smoothing) / (expected + smoothing)


def fit_mix(ratios: Array, neutral: Array) -> Array:
    """The mix under which words of these `style_ratios` are likeliest."""
    mix = neutral
    for _ in range(MIXING_ROUNDS):
        mix = mix * ((1 / (ratios @ mix)) @ ratios) + neutral
        mix /= mix.sum()
    return mix


def _likelihoods(evidence: Array, shares: Array) -> Array:
    """Of each row's words in each style, as multiples of that in the whole corpus."""
    scores = MAX_WITNESSES * evidence[:, :-1] / (HALFWAY_WORDS + evidence[:, -1:])
    found = np.exp(scores - scores.max(1, keepdims=True))
    return found / np.vecdot(found, shares)[:, None]


@dataclass
class StyleClassifier:
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    shares: Array  # of each style in the corpus, which is the neutral mix
    source: Array  # the `style_ratios` of the source words
    target: Array
    usual: Array  # the mix that is expected of a text before it is read
    trust: float = TRUST
    chosen: Array | None = None  # the mix for every sentence, if the user has named a style

    @classmethod
    def learn(cls, text: Bitext, tokenizer: Tokenizer, styles: Array) -> StyleClassifier:
        source = style_ratios(text.source, styles, len(text.words), SMOOTHING)
        target = style_ratios(text.target, styles, len(text.words), TARGET_SMOOTHING)
        shares = np.bincount(styles) / len(styles)
        return cls(tokenizer, Vocabulary(text.words), shares, source, target, shares)

    @property
    def names(self) -> list[str]:
        return [str(at + 1) for at in range(len(self.shares))]

    def trusting(self, trust: float) -> StyleClassifier:
        return replace(self, trust=trust)

    def without_guessing(self) -> StyleClassifier:
        """It leaves the neutral mix only for a named style, or for approved translations."""
        return replace(self, usual=self.shares, trust=0)

    def expecting(self, targets: Iterable[str]) -> StyleClassifier | None:
        """With the mix of these protected lines as the usual one, unless that is nearly neutral."""
        ratios = self.target[self._encode(map(self.tokenizer.target, targets)).values]
        mix = (1 - NEUTRAL_SHARE) * fit_mix(ratios, self.shares) + NEUTRAL_SHARE * self.shares
        return replace(self, usual=mix) if np.log(ratios @ mix).mean() > MIN_SAMPLE_GAIN else None

    def shown_around(self, targets: Iterable[str]) -> Array:
        """(lines, styles): what the other protected lines near each one say of its style."""
        evidence = _evidence(self.target, self._encode(map(self.tokenizer.target, targets)))
        return self.shares * _likelihoods(_around(evidence), self.shares)

    def fixed(self, name: str) -> StyleClassifier:
        mixes = dict(zip(self.names, np.eye(len(self.shares)), strict=True))
        if (mix := (mixes | {NEUTRAL: self.shares}).get(str(name).strip().lower())) is None:
            raise UserError(f"there is no style {name!r}; choose 1 to {len(mixes)}, or {NEUTRAL}")
        return replace(self, chosen=mix)

    def classify(
        self, sentences: Sequence[Sentence], context: bool, approved: Recent | None = None
    ) -> Array:
        """(sentences, styles): the mix of styles that each should be translated in."""
        if self.chosen is not None:
            return np.tile(self.chosen, (len(sentences), 1))
        tokens = [self.tokenizer.source(text_of(sentence)) for sentence in sentences]
        guess, evidence = _guess(self.source, self._encode(tokens), self.usual, context)
        words, (second, best) = evidence[:, -1], np.sort(evidence[:, :-1])[:, -2:].T
        trust = self.trust * words / (words + HALF_TRUSTED_WORDS)
        decisive = np.interp((best - second) / (words + HALFWAY_WORDS), DECISIVE_LEAD, (0, 1))
        mix = guess * (trust + decisive * (self.trust > 0)).clip(max=1)[:, None]
        mix += (1 - mix.sum(1, keepdims=True)) * self.usual
        if not approved:
            return mix
        from fairseq_lowres.adaptation.approved_styles import follow_approved  # Numba is slow

        targets = self._encode(approved.targets)
        ratios = Ragged(self.target[targets.values], targets.starts)
        followed = follow_approved(approved, ratios, self.shares, tokens, context)
        return followed + (1 - followed.sum(1, keepdims=True)) * mix

    def _encode(self, lines: Iterable[Sequence[str]]) -> Ragged:
        unknown = len(self.vocabulary)
        return Ragged.of(
            [self.vocabulary.get(word, unknown) for word in line or [""]] for line in lines
        )

    def save(self, folder: Path) -> None:
        self.tokenizer.save(folder)
        write_json(folder / VOCABULARY_FILE, {"words": self.vocabulary.words})
        arrays = {name: getattr(self, name) for name in (*_ARRAYS, "trust")}
        np.savez_compressed(folder / RATIOS_FILE, **arrays)

    @classmethod
    def load(cls, folder: Path, codec: Codec) -> StyleClassifier:
        tokenizer, words = Tokenizer.load(folder, codec), read_json(folder / VOCABULARY_FILE)
        with np.load(folder / RATIOS_FILE) as arrays:
            tables = {name: arrays[name] for name in _ARRAYS if name in arrays}
            trust = float(arrays["trust"])
        tables.setdefault("usual", tables["shares"])  # which an older model lacks
        return cls(tokenizer, Vocabulary(words["words"]), trust=trust, **tables)


_ARRAYS = "shares", "source", "target", "usual"


def _guess(ratios: Array, text: Ragged, shares: Array, context: bool) -> tuple[Array, Array]:
    """Each sentence's probabilities, by its words and those around it; and that evidence."""
    evidence = _evidence(ratios, text)
    own = _likelihoods(evidence, shares)
    expected = np.broadcast_to(shares, own.shape)
    if context:
        neighbours = _around(evidence)
        around = COHERENCE * shares * _likelihoods(neighbours, shares) + (1 - COHERENCE) * shares
        # In a shuffled file, the neighbours predict a line worse than nothing does.
        if np.log(np.vecdot(around, own)).sum() > 0:
            expected, evidence = around, evidence + neighbours
    probabilities = expected * own
    return probabilities / probabilities.sum(1, keepdims=True), evidence


def _evidence(ratios: Array, text: Ragged) -> Array:
    """Each line's log ratio for each style, and last its number of words."""
    logs = np.add.reduceat(np.log(ratios[text.values]), text.starts[:-1])
    return np.column_stack([logs, text.sizes])


def _around(evidence: Array) -> Array:
    return _faded(evidence) + _faded(evidence[::-1])[::-1]


def _faded(evidence: Array) -> Array:
    """What the rows before each one add up to."""
    totals, kept = np.zeros_like(evidence), np.exp(-evidence[:, -1] / REACH)
    for row in range(1, len(totals)):
        totals[row] = (totals[row - 1] + evidence[row - 1]) * kept[row - 1]
    return totals
