"""Words to the model's units and back: BPE pieces, or whole words."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence

import sentencepiece

from fairseq_lowres.caches import word_cache
from fairseq_lowres.text.normalization import PLACEHOLDER

WORD_START = "▁"
UNKNOWN = "<unk>"
_RESERVED_BY_FAIRSEQ = {"<s>", "<pad>", "</s>", UNKNOWN}


class Subwords:
    """A SentencePiece BPE model. The placeholder is the piece `<unk>`."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self._pieces: list[str] = self._processor.id_to_piece(list(range(len(self._processor))))
        self._pieces[self._processor.unk_id()] = UNKNOWN
        self.split = word_cache(self._split)

    @classmethod
    def learn(cls, words: Counter[str], size: int) -> "Subwords":
        """Learn about `size` pieces: at least the alphabet, at most what the words allow."""
        parts: Counter[str] = Counter()
        for word, count in words.items():
            for part in word.replace(PLACEHOLDER, " ").split():
                parts[part] += count
        alphabet = {WORD_START, UNKNOWN}.union(*parts)
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f"{part}\t{count}" for part, count in sorted(parts.items())),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=max(size, len(alphabet)),
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",  # the default turns ZWNJ into a space
            split_digits=True,
            unk_piece=PLACEHOLDER,  # the trainer hides this text from itself
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    @property
    def pieces(self) -> list[str]:
        """In the order they were merged, single characters last."""
        return [piece for piece in self._pieces if piece != UNKNOWN]

    def _split(self, word: str) -> tuple[str, ...]:
        return tuple(self._pieces[index] for index in self._processor.encode(word))

    @staticmethod
    def join(pieces: Iterable[str]) -> str:
        return " ".join("".join(pieces).replace(WORD_START, " ").split())


class WholeWords:
    @staticmethod
    def split(word: str) -> tuple[str, ...]:
        return (UNKNOWN if PLACEHOLDER in word or word in _RESERVED_BY_FAIRSEQ else word,)

    @staticmethod
    def join(pieces: Iterable[str]) -> str:
        return " ".join(pieces)


def last_merge(piece: str, rank: dict[str, int]) -> tuple[str, str] | None:
    """The two pieces from which BPE builds `piece`, if it builds it at all."""
    parts: Sequence[str] = list(piece)
    while len(parts) > 2:
        merges = [(rank.get(parts[at] + parts[at + 1]), at) for at in range(len(parts) - 1)]
        known = [(order, at) for order, at in merges if order is not None]
        if not known:
            return None
        _, at = min(known)
        parts = [*parts[:at], parts[at] + parts[at + 1], *parts[at + 2 :]]
    if len(parts) == 2 and parts[0] in rank and parts[1] in rank:
        return parts[0], parts[1]
    return None
