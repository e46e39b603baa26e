"""Learning the codec from the training pairs."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from fairseq_lowres.corpus.records import Pair, texts_of, with_tag
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.lengths import Lengths
from fairseq_lowres.encoding.protection import Protector, teach_placeholder
from fairseq_lowres.factors import classes
from fairseq_lowres.factors.tagging import (
    Factor,
    apply_factors,
    learn_factors,
    shuffle_tags,
    tags_in,
)
from fairseq_lowres.preparation.loading import LoadedCorpus
from fairseq_lowres.progress import tracked
from fairseq_lowres.text.subwords import UNKNOWN, Subwords, WholeWords

logger = logging.getLogger(__name__)

# A small corpus needs small pieces, so that each is seen often enough to be learned. Beyond the
# upper size, most of a small network's time goes into its output layer.
WORDS_PER_PIECE = 170
VOCAB_SIZE_RANGE = (400, 4000)
_MEASURED_PAIRS = 30_000  # enough for the usual ratio of lengths


def learn_codec(corpus: LoadedCorpus) -> tuple[Codec, list[Pair]]:
    """Also returns the training pairs as the model sees them, tagged and with placeholders."""
    # Numba is slow to import.
    from fairseq_lowres.preparation.word_translations import learn_word_lists

    settings = corpus.settings
    factors, pairs = _learn_factors(corpus)
    protector = corpus.protector or Protector.learn(pairs)
    protected = list(map(protector.protect_pair, tracked(pairs, "protecting")))
    if not corpus.protector:
        protector.words = protector.words.with_lists(**learn_word_lists(protected))
    source_units: Subwords | WholeWords = WholeWords()
    target_units = source_units
    if not settings.whole_words:
        protected = list(teach_placeholder(protected))
        source_units, target_units = _learn_subwords(protected, settings.vocab_size)
    measured = protected[:: len(protected) // _MEASURED_PAIRS + 1]
    token_counts = [
        (
            sum(len(source_units.split(word.text)) for word in pair.source),
            sum(len(target_units.split(word)) for word in pair.target.split()),
        )
        for pair in measured
    ]
    codec = Codec(
        settings.source_lang,
        settings.target_lang,
        settings.profile,
        factors,
        settings.fuse_tags,
        source_units,
        target_units,
        protector,
        Lengths.learn([len(protector.segment(pair.source)) for pair in pairs], token_counts),
        corpus.precomposed,
        side_constraints=sorted(set(corpus.side_constraints) - {UNKNOWN}),
    )
    if corpus.side_constraints:
        protected = [
            Pair(with_tag(pair.source, tag), pair.target)
            for pair, tag in zip(protected, corpus.side_constraints, strict=True)
        ]
    return codec, protected


def _learn_factors(corpus: LoadedCorpus) -> tuple[list[Factor], list[Pair]]:
    sentences = [pair.source for pair in corpus.train]
    if corpus.tagger:
        factors = corpus.tagger.factors
    elif corpus.settings.factors == (classes.FACTOR,):
        factors = [Factor(classes.FACTOR, [], classes.WordClasses.learn(sentences))]
    else:
        factors = learn_factors(sentences, corpus.given_factors)
    if not factors:
        return factors, corpus.train
    if not corpus.given_factors:
        sentences = [apply_factors(factors, sentence) for sentence in sentences]
    if corpus.settings.shuffle_tags:
        sentences = shuffle_tags(sentences)
    for index, factor in enumerate(factors):
        # A tag that no training word has would keep its random embedding.
        factor.tags = tags_in(sentences, index)
        kind = "induced word classes" if factor.name == classes.FACTOR else "tags"
        logger.info("factor %s: %d %s", factor.name, len(factor.tags), kind)
    return factors, [
        Pair(source, pair.target, pair.line, pair.domain)
        for source, pair in zip(sentences, corpus.train, strict=True)
    ]


def _learn_subwords(pairs: Sequence[Pair], sizes: Sequence[int]) -> tuple[Subwords, Subwords]:
    source = Counter(chain.from_iterable(texts_of(pair.source) for pair in pairs))
    target = Counter(chain.from_iterable(pair.target.split() for pair in pairs))
    sides = {"source": source, "target": target} if len(sizes) == 2 else {"joint": source + target}
    smallest, largest = VOCAB_SIZE_RANGE
    sizes = sizes or [min(max(sides["joint"].total() // WORDS_PER_PIECE, smallest), largest)]
    learned = []
    for (side, words), size in zip(sides.items(), sizes, strict=True):
        learned.append(Subwords.learn(words, size))
        logger.info(
            "%s vocabulary: %d pieces (aimed at %d)", side, len(learned[-1].pieces) + 1, size
        )
    return learned[0], learned[-1]
