"""Respelling an unseen word: the same kind of model, on letters.

It learns the sound changes and endings of related languages, and how names cross scripts.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from fairseq_lowres.alignment.lexicon import learn_lexicon, spelling_bits, unigram
from fairseq_lowres.alignment.word_alignment import HMM_ROUNDS, Bitext, align
from fairseq_lowres.arrays.numbering import SPECIAL_WORDS
from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.parts.smt.decoder import COLUMN, WEIGHTS, Options, decode, one_for_one
from fairseq_lowres.parts.smt.kneser_ney import estimate
from fairseq_lowres.parts.smt.phrase_model import PhraseModel
from fairseq_lowres.parts.smt.phrase_table import build_table

MAX_PAIRS = 30_000
MAX_PHRASE_LETTERS = 4
MAX_TRANSLATIONS = 5
LETTER_ORDER = 6
MINING_ROUNDS = 3
# Natural logarithm of how much likelier a target letter is, given its source letter.
MIN_EVIDENCE = 0.5
SPELLINGS = 6
BEAM = 20
_WEIGHTS = np.array(list((WEIGHTS | {"words": 0.6, "phrase": 0.5, "language": 0.8}).values()))


def _letters(word: str) -> str:
    """The ends are marked, so that a suffix is told from the same letters elsewhere."""
    return f"^{word}$"


def _alike(text: Bitext) -> Array:
    """The pairs whose letters correspond, by what such pairs teach."""
    bits, size = spelling_bits(text.words), len(text.words)
    background, kept = unigram(text.target, size), np.arange(len(text.source.sizes))
    for _ in range(MINING_ROUNDS):
        source, target, _ = text.select(kept)
        lexicon = learn_lexicon(source, target, bits, HMM_ROUNDS)
        probabilities = np.zeros((size, size), np.float32)
        probabilities[lexicon.sources, lexicon.targets] = lexicon.probabilities[:, 0]
        given = source.values[source.starts[:-1].repeat(target.sizes) + lexicon.target_choice]
        ratios = probabilities[given, target.values] / background[target.values]
        evidence = np.log(0.2 + 0.8 * ratios * (lexicon.target_choice >= 0))
        evidence[target.starts[:-1]] = evidence[target.starts[1:] - 1] = 0
        means = np.add.reduceat(evidence, target.starts[:-1]) / (target.sizes - 2)
        kept = kept[means >= min(MIN_EVIDENCE, np.quantile(means, 0.4))]
    return kept


def learn_character_model(
    pairs: Sequence[tuple[str, str]], target_words: Iterable[str], transliteration: dict[str, str]
) -> PhraseModel:
    sample = pairs[:: len(pairs) // MAX_PAIRS + 1]
    sources, targets = ([_letters(pair[side]) for pair in sample] for side in (0, 1))
    text = Bitext.of(sources, targets, SPECIAL_WORDS)
    text = text.select(_alike(text))
    table = build_table(text, [align(text, transliteration)], MAX_PHRASE_LETTERS, MAX_TRANSLATIONS)
    ngrams = estimate(text.vocabulary.encode(map(_letters, target_words)), LETTER_ORDER)
    return PhraseModel(text.vocabulary, table, ngrams, MAX_PHRASE_LETTERS)


def respell(character_model: PhraseModel, words: Sequence[str]) -> list[dict[str, float]]:
    """A few spellings of each word, each with how far it scores below the best."""
    vocabulary = character_model.vocabulary.extension()
    text = vocabulary.encode(map(_letters, words))
    copies = one_for_one(
        np.arange(len(text.values)), Ragged.from_sizes(text.values, np.ones_like(text.values))
    )
    copies.features[:, COLUMN["guessed"]] = 2
    options = Options.join([character_model.options(text), copies])
    found = decode(text, options, character_model.language_model, _WEIGHTS, SPELLINGS, BEAM, 0)
    spellings = (
        "".join(row).replace("^", "").replace("$", "") for row in vocabulary.decode(found.targets)
    )
    scored = zip(spellings, (found.features @ _WEIGHTS).tolist(), strict=True)
    lists = ([next(scored) for _ in range(count)] for count in found.sizes)
    return [{text: score - own[0][1] for text, score in own[::-1] if text} for own in lists]
