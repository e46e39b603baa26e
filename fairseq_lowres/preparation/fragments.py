"""Short aligned stretches of the training pairs, from which training splices new ones."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fairseq_lowres.alignment.phrase_extraction import Extractor, Spans
from fairseq_lowres.alignment.word_alignment import Bitext, align
from fairseq_lowres.arrays.ragged import Array, Ragged, concatenated_ranges, row_starts, span_sums
from fairseq_lowres.corpus.records import Pair, texts_of
from fairseq_lowres.datasets.splicing import FRAGMENTS_FILE
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.text.scripts import main_script, transliteration

MAX_FRAGMENT_WORDS = 4
# A fragment with a word that occurs so seldom is always kept.
RARE_COUNT = 5
# Bounds the time of aligning. A larger corpus has less need of spliced pairs.
MAX_WORD_PAIRS = 10_000_000


def write_fragments(folder: Path, codec: Codec, pairs: Sequence[Pair]) -> None:
    cells = sum(len(pair.source) * (pair.target.count(" ") + 1) for pair in pairs)
    rows = np.arange(0, len(pairs), cells // MAX_WORD_PAIRS + 1)
    sample = [pairs[row] for row in rows.tolist()]
    text = Bitext.of(
        [texts_of(pair.source) for pair in sample], [pair.target.split() for pair in sample]
    )
    scripts = (main_script(text.words[at] for at in np.unique(side.values)) for side in text[:2])
    links = align(text, transliteration(*scripts))
    spans = Extractor(text.source, text.target, links).spans(MAX_FRAGMENT_WORDS, loose=False)
    spans = favouring_rare_words(spans, text.source)
    columns = [rows[text.source.row_numbers[spans.source_starts]]]
    for side, units, starts, sizes in (
        (text.source, codec.source_units, *spans[0:2]),
        (text.target, codec.target_units, *spans[2:4]),
    ):
        pieces = np.array([len(units.split(word)) for word in text.words])
        columns += _in_pieces(Ragged(pieces[side.values], side.starts), starts, sizes)
    # Through memory, as NumPy's own error for a full disk does not say so.
    np.save(buffer := io.BytesIO(), np.stack(columns, 1).astype(np.int32))
    (folder / FRAGMENTS_FILE).write_bytes(buffer.getbuffer())


def favouring_rare_words(spans: Spans, source: Ragged) -> Spans:
    """The real pairs teach the common words soon enough."""
    counts = np.bincount(source.values)[source.values]
    places = concatenated_ranges(spans.source_starts, spans.source_sizes)
    rarest = np.minimum.reduceat(counts[places], row_starts(spans.source_sizes))
    kept = np.random.default_rng(0).random(len(rarest)) < np.sqrt(RARE_COUNT / rarest)
    return Spans(*(column[kept] for column in spans))


def _in_pieces(pieces: Ragged, starts: Array, sizes: Array) -> list[Array]:
    """Spans of words as spans of pieces, counted from the start of their sentence."""
    first = pieces.starts[pieces.row_numbers[starts]]
    return [span_sums(pieces.values, *span) for span in ((first, starts), (starts, starts + sizes))]
