"""The style that approved translations show.

They may be by several translators. So they are grouped by style, and each stretch of a text
follows the group that was learned last, and whose sources are most like it.
"""

from collections.abc import Sequence

import numpy as np

from fairseq_lowres.adaptation.memory import Recent
from fairseq_lowres.adaptation.styles import SMOOTHING, fit_mix, style_ratios
from fairseq_lowres.arrays.numbering import Vocabulary, number_distinct
from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.arrays.viterbi import best_path

# So many approved words count as much as the guess from the source words.
HALFWAY_WORDS = 5
# The say of approved pairs falls by a factor of e when so many words are learned after them.
REACH = 50
# In natural logarithms: the cost of a change of style between two pairs, and between two lines.
PAIR_CHANGE_COST, LINE_CHANGE_COST = 12.0, 25.0
# Words on one topic are not independent witnesses, so each counts as this much of one.
WITNESS = 0.3
# A group's age counts anew after so many words, or a long text's topic would always outweigh it.
AGE_WORDS = 150
# Other styles' words help to explain any text, so a fitted mix is raised to this power.
SHARPNESS = 2.0


def follow_approved(
    approved: Recent,
    ratios: Ragged,
    neutral: Array,
    sentences: Sequence[Sequence[str]],
    context: bool,
) -> Array:
    """(sentences, styles). A row adds up to less than 1 as far as the evidence is thin.

    `ratios` has the `style_ratios` of each approved target's words.
    """
    fits = np.add.reduceat(np.log(ratios.values), ratios.starts[:-1])
    groups = number_distinct(best_path(fits, PAIR_CHANGE_COST, 0.0))[1]
    owners, sizes = groups[ratios.row_numbers], np.bincount(groups, ratios.sizes)
    mixes = np.array([fit_mix(ratios.values[owners == at], neutral) for at in range(len(sizes))])
    mixes = mixes**SHARPNESS / np.sum(mixes**SHARPNESS, 1, keepdims=True)
    # Pairs that were learned together are equally old.
    batches = number_distinct(np.array(approved.batches))[1]
    later = (ratios.sizes.sum() - np.bincount(batches, ratios.sizes).cumsum())[batches]
    weights = np.bincount(groups, ratios.sizes * np.exp(-np.minimum(later / REACH, 30)))
    priors = np.log(weights / (weights + REACH))

    vocabulary = Vocabulary()
    sources = vocabulary.encode(line or [""] for line in approved.sources)
    likeness = np.log(style_ratios(sources, groups, len(vocabulary), SMOOTHING))
    unknown = len(vocabulary)
    text = Ragged.of([vocabulary.get(word, unknown) for word in line or [""]] for line in sentences)
    scores = np.add.reduceat(likeness[text.values] + priors / AGE_WORDS, text.starts[:-1])
    if context:
        stretches = np.r_[0, np.cumsum(np.diff(best_path(scores, LINE_CHANGE_COST, 0.0)) != 0)]
        scores = np.add.reduceat(scores, np.unique(stretches, return_index=True)[1])[stretches]
    scores = WITNESS * scores + priors
    chances = np.exp(scores - scores.max(1, keepdims=True))
    return (chances / chances.sum(1, keepdims=True) * sizes / (sizes + HALFWAY_WORDS)) @ mixes
