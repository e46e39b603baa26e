"""Writing dictionaries, segmented text and fairseq's binary files."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from fairseq.data import indexed_dataset

from fairseq_lowres.corpus.lines import write_lines
from fairseq_lowres.corpus.records import Pair, Word
from fairseq_lowres.datasets.dictionary import load_dictionary, make_encoder
from fairseq_lowres.encoding.codec import Codec, dictionary_path
from fairseq_lowres.factors.formats import join_token
from fairseq_lowres.progress import tracked
from fairseq_lowres.text.subwords import UNKNOWN, Subwords, WholeWords

SEGMENTED_FOLDER = "segmented"


def write_dictionaries(folder: Path, codec: Codec, pairs: Sequence[Pair]) -> None:
    source_words = Counter(
        word if codec.fused_tags else Word(word.text) for pair in pairs for word in pair.source
    )
    target_words = Counter(word for pair in pairs for word in pair.target.split())
    source: Counter[str] = Counter()
    target: Counter[str] = Counter()
    for word, count in source_words.items():
        for piece in codec.source_units.split(word.text):
            source[join_token(piece, word.tags)] += count
    for text, count in target_words.items():
        for token in codec.target_tokens(text):
            target[token] += count
    source_units = WholeWords() if codec.fused_tags else codec.source_units
    _write_dictionary(dictionary_path(folder, codec.source_lang), source, source_units)
    _write_dictionary(dictionary_path(folder, codec.target_lang), target, codec.target_units)


def _write_dictionary(path: Path, counts: Counter[str], units: Subwords | WholeWords) -> None:
    # Pieces keep their merge order, from which subword sampling works out how to split them.
    symbols = (
        units.pieces if isinstance(units, Subwords) else [word for word, _ in counts.most_common()]
    )
    write_lines(path, (f"{symbol} {counts[symbol]}" for symbol in symbols if symbol != UNKNOWN))


def write_split(folder: Path, split: str, codec: Codec, pairs: Sequence[Pair]) -> None:
    sides = {
        codec.source_lang: (codec.source_tokens(pair.source) for pair in pairs),
        codec.target_lang: (codec.target_tokens(pair.target) for pair in pairs),
    }
    if not any(
        pair.target for pair in pairs
    ):  # or fairseq-generate would score against empty references
        del sides[codec.target_lang]
    (folder / SEGMENTED_FOLDER).mkdir(exist_ok=True)
    for lang, sentences in sides.items():
        progress = tracked(sentences, f"binarizing {split}.{lang}", len(pairs))
        _write_side(folder, split, lang, codec, progress)


def _write_side(
    folder: Path, split: str, lang: str, codec: Codec, sentences: Iterable[list[str]]
) -> None:
    dictionary = load_dictionary(dictionary_path(folder, lang))
    encode = make_encoder(dictionary)
    prefix = str(folder / f"{split}.{codec.source_lang}-{codec.target_lang}.{lang}")
    builder = indexed_dataset.make_builder(f"{prefix}.bin", "mmap", vocab_size=len(dictionary))

    def binarize(tokens: list[str]) -> str:
        builder.add_item(torch.tensor(encode(tokens)))
        return " ".join(tokens)

    write_lines(folder / SEGMENTED_FOLDER / f"{split}.{lang}", map(binarize, sentences))
    builder.finalize(f"{prefix}.idx")
