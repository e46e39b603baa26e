"""Learning the codec from the training pairs."""

import logging
from collections import Counter
from collections.abc import Sequence

from tqdm import tqdm

from fairseq_lowres.corpus.records import Pair
from fairseq_lowres.encoding.carrying import Carrier, teach_placeholder
from fairseq_lowres.encoding.codec import Codec, Factor
from fairseq_lowres.encoding.lengths import Lengths
from fairseq_lowres.factors.tagger import Tagger
from fairseq_lowres.preparation.settings import DataSettings
from fairseq_lowres.text.subwords import Subwords, WholeWords

logger = logging.getLogger(__name__)

# A small corpus needs small pieces, so that each is seen often enough to be learned.
WORDS_PER_PIECE = 170
VOCAB_SIZE_RANGE = (400, 16_000)


def learn_codec(
    pairs: Sequence[Pair],
    factors: Sequence[str],
    precomposed: dict[str, str],
    settings: DataSettings,
) -> tuple[Codec, list[Pair]]:
    """From cleaned pairs. Also returns them as the model should see them, with placeholders."""
    carrier = Carrier.learn(pairs)
    masked = [carrier.mask_pair(pair) for pair in pairs]
    source_units: Subwords | WholeWords = WholeWords()
    target_units = source_units
    if not settings.whole_words:
        masked = list(teach_placeholder(masked))
        source_units, target_units = _learn_subwords(masked, settings.vocab_size)
    token_counts = [
        (
            sum(len(source_units.split(word.text)) for word in pair.source),
            sum(len(target_units.split(word)) for word in pair.target.split()),
        )
        for pair in masked
    ]
    codec = Codec(
        settings.source_lang,
        settings.target_lang,
        settings.profile,
        _learn_factors(pairs, factors),
        settings.fuse_tags,
        source_units,
        target_units,
        carrier,
        Lengths.learn([len(pair.source) for pair in pairs], token_counts),
        precomposed,
    )
    return codec, masked


def _learn_factors(pairs: Sequence[Pair], names: Sequence[str]) -> list[Factor]:
    sentences = [pair.source for pair in pairs]
    factors = []
    for index, name in enumerate(tqdm(names, "learning taggers", leave=False, disable=None)):
        tags = sorted({word.tags[index] for sentence in sentences for word in sentence})
        logger.info("factor %s: %d tags", name, len(tags))
        factors.append(Factor(name, tags, Tagger.learn(sentences, index)))
    return factors


def _learn_subwords(pairs: Sequence[Pair], sizes: Sequence[int]) -> tuple[Subwords, Subwords]:
    source = Counter(word.text for pair in pairs for word in pair.source)
    target = Counter(word for pair in pairs for word in pair.target.split())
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
