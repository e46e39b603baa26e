"""Language models in ARPA files."""

import math
import re
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fairseq_lowres.arrays.numbering import SPECIAL_WORDS, Vocabulary, split_keys
from fairseq_lowres.arrays.trie import ROOT_KEY
from fairseq_lowres.corpus.lines import decode_lines, open_bytes, write_lines
from fairseq_lowres.errors import UserError
from fairseq_lowres.parts.smt.language_model import Ngrams
from fairseq_lowres.progress import tracked
from fairseq_lowres.text.normalization import normalize

# For a model that has no <unk>, or no <s>.
_UNLISTED_LOG_PROB = -7.0


def write_arpa(path: Path, ngrams: Ngrams, words: Sequence[str]) -> None:
    parents, lasts = split_keys(ngrams.keys)
    ends = [1]
    while ends[-1] < len(parents):
        ends.append(ends[-1] + int((parents[ends[-1] :] < ends[-1]).sum()))
    levels = list(map(slice, ends, ends[1:]))

    def lines() -> Iterator[str]:
        yield "\\data\\"
        for order, level in enumerate(levels, 1):
            yield f"ngram {order}={level.stop - level.start}"
        texts, first = [""], 0
        for order, level in enumerate(levels, 1):
            yield f"\n\\{order}-grams:"
            pairs = zip((parents[level] - first).tolist(), lasts[level].tolist(), strict=True)
            texts, first = [f"{texts[at]} {words[word]}" for at, word in pairs], level.start
            numbers = ngrams.log_probs[level].tolist(), ngrams.log_backoffs[level].tolist()
            for text, log_prob, backoff in zip(texts, *numbers, strict=True):
                yield f"{log_prob:.4f}\t{text[1:]}" + (f"\t{backoff:.4f}" if backoff else "")
        yield "\n\\end\\"

    write_lines(path, tracked(lines(), f"writing {path.name}", len(parents) + 2 * len(levels) + 1))


def read_arpa(path: Path, vocabulary: Vocabulary) -> Ngrams:
    nodes = {ROOT_KEY: 0}
    log_probs, backoffs = array("f", [0]), array("f", [0])

    def add(words: Sequence[str], log_prob: float, backoff: float) -> None:
        node = 0
        for word in words[:-1]:
            node = nodes[node << 32 | vocabulary[word]]
        key = node << 32 | vocabulary[words[-1]]
        if not math.isfinite(backoff) or math.isnan(log_prob):
            raise ValueError
        if nodes.setdefault(key, len(nodes)) == len(log_probs):
            log_probs.append(max(log_prob, -99))
            backoffs.append(backoff)

    order, ended = 0, False
    with open_bytes(path) as file:
        for number, line in enumerate(map(normalize, decode_lines(file, path)), 1):
            ended = ended or line == "\\end\\"
            if heading := re.fullmatch(r"\\(\d+)-grams:", line):
                order = int(heading[1])
            elif order and line and not ended:
                log_prob, *rest = line.split()
                try:
                    (backoff,) = rest[order:] if len(rest) != order else ["0"]
                    add(rest[:order], float(log_prob), float(backoff))
                except (ValueError, KeyError):
                    raise UserError(
                        f"{path}, line {number}: not a {order}-gram whose start is listed "
                        "above it; give an ARPA file"
                    ) from None
    if not (order and ended):
        raise UserError(f"{path} is not a whole ARPA file; give one that ends in \\end\\")
    for word in SPECIAL_WORDS:
        add([word], _UNLISTED_LOG_PROB, 0)
    return Ngrams(np.fromiter(nodes, np.int64), np.array(log_probs), np.array(backoffs))
