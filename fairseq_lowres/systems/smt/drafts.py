"""Letting another system's translation steer the search, and lend it words."""

import numpy as np

from fairseq_lowres.alignment.lexicon import likeness, spelling_bits
from fairseq_lowres.alignment.numbering import Ragged, spread
from fairseq_lowres.systems.smt.decoder import COLUMN, Options
from fairseq_lowres.systems.smt.model import Vocabulary
from fairseq_lowres.systems.tuning import choose

MIN_LIKENESS = 0.5


def follow_drafts(
    text: Ragged, options: Options, drafts: Ragged, vocabulary: Vocabulary
) -> Options:
    """Counts each option's words, and pairs of words, that its sentence's draft has too."""
    options = Options.join([options, _lent_words(text, options, drafts, vocabulary)])
    owners = options.targets.owners
    offered = text.owners[options.starts][owners] << 32 | options.targets.values
    distinct, drafted = np.unique(drafts.owners << 32 | drafts.values, return_inverse=True)
    shared, places = np.isin(offered, distinct), np.searchsorted(distinct, offered)
    in_a_row = shared[1:] & shared[:-1] & (owners[1:] == owners[:-1])
    in_a_row &= np.isin(places[:-1] << 32 | places[1:], drafted[:-1] << 32 | drafted[1:])
    for name, counted in (("drafted", owners[shared]), ("drafted_pairs", owners[1:][in_a_row])):
        options.features[:, COLUMN[name]] = np.bincount(counted, minlength=len(options.starts))
    return options


def _lent_words(text: Ragged, options: Options, drafts: Ragged, vocabulary: Vocabulary) -> Options:
    """A drafted word that no option offers goes where the likest spelling is offered."""
    singles = np.flatnonzero((options.sizes == 1) & (options.targets.sizes == 1))
    singles = singles[options.starts[singles].argsort(kind="stable")]
    sentences = text.owners[options.starts[singles]]
    words = options.targets.values[options.targets.starts[singles]]
    missing = ~np.isin(drafts.owners << 32 | drafts.values, sentences << 32 | words)
    wanting, lent = drafts.owners[missing], drafts.values[missing]
    firsts = np.searchsorted(sentences, wanting)
    counts = np.searchsorted(sentences, wanting, "right") - firsts
    rivals = spread(firsts, counts)
    distinct, kinds = np.unique(np.r_[lent.repeat(counts), words[rivals]], return_inverse=True)
    bits = spelling_bits(list(map(vocabulary.word, distinct.tolist())))
    alike = likeness(bits, *kinds.reshape(2, -1))
    best = choose(counts, alike + 0.02 * options.features[singles[rivals], COLUMN["phrase"]])
    kept = alike[best] >= MIN_LIKENESS
    found = options.select(singles[rivals[best[kept]]])
    found.features[:, COLUMN["lent"]] = 1
    found.features[:, COLUMN["lent_likeness"]] = 5 * (alike[best[kept]] - 1)
    return found._replace(targets=Ragged(lent[kept], found.targets.starts))
