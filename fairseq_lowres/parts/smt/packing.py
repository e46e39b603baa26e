"""A phrase table and a language model in few bytes, for their file."""

from collections.abc import Mapping

import numpy as np

from fairseq_lowres.arrays.numbering import pair_keys, split_keys
from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.arrays.trie import ROOT_KEY
from fairseq_lowres.parts.smt.language_model import Ngrams
from fairseq_lowres.parts.smt.phrase_table import PhraseTable


def pack(table: PhraseTable, ngrams: Ngrams) -> dict[str, Array]:
    whole = {
        **_pack_trie("source", table.keys),
        **_pack_trie("ngram", ngrams.keys),
        "translations": np.diff(table.firsts),
        "target_words": table.words,
        "target_sizes": table.targets.sizes,
    }
    return {
        **{name: own.astype(np.min_scalar_type(own.max(initial=0))) for name, own in whole.items()},
        "scores": table.codes,
        "log_probs": ngrams.log_probs,
        "log_backoffs": ngrams.log_backoffs,
    }


def unpack(arrays: Mapping[str, Array]) -> tuple[PhraseTable, Ngrams]:
    if "scores" not in arrays:  # up to format version 3, they are the two records as they stand
        plain, cut = list(arrays.values()), len(PhraseTable._fields)
        return PhraseTable(*plain[:cut]), Ngrams(*plain[cut:])
    table = PhraseTable(
        _unpack_trie("source", arrays),
        np.r_[0, arrays["translations"]].cumsum(dtype=np.int32),
        *Ragged.from_sizes(arrays["target_words"].astype(np.int32), arrays["target_sizes"]),
        arrays["scores"],
    )
    return table, Ngrams(_unpack_trie("ngram", arrays), arrays["log_probs"], arrays["log_backoffs"])


def _pack_trie(name: str, keys: Array) -> dict[str, Array]:
    return dict(zip((f"{name}_parents", f"{name}_words"), split_keys(keys[1:]), strict=True))


def _unpack_trie(name: str, arrays: Mapping[str, Array]) -> Array:
    return np.r_[ROOT_KEY, pair_keys(arrays[f"{name}_parents"], arrays[f"{name}_words"])]
