"""Metrics as statistics for each segment, which add up, and a score computed from their sum."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.metadata import version

import sacrebleu

Statistics = Sequence[float]


class Metric(ABC):
    # Whether the metric takes words, and so needs its text tokenised.
    on_words = False

    @abstractmethod
    def statistics(
        self, hypotheses: Sequence[str], references: Sequence[str]
    ) -> Sequence[Statistics]: ...

    @abstractmethod
    def score(self, total: Statistics) -> float:
        """In per cent."""

    @property
    @abstractmethod
    def signature(self) -> str: ...


class Bleu(Metric):
    on_words = True

    def __init__(self) -> None:
        self._bleu = sacrebleu.BLEU(tokenize="none", force=True)

    def statistics(
        self, hypotheses: Sequence[str], references: Sequence[str]
    ) -> Sequence[Statistics]:
        return self._bleu._extract_corpus_statistics(hypotheses, [references])

    def score(self, total: Statistics) -> float:
        return self._bleu._compute_score_from_stats([int(count) for count in total]).score

    @property
    def signature(self) -> str:
        return f"smooth:exp|sacrebleu:{sacrebleu.__version__}"


class Chrf(Metric):
    def __init__(self) -> None:
        self._chrf = sacrebleu.CHRF()

    def statistics(
        self, hypotheses: Sequence[str], references: Sequence[str]
    ) -> Sequence[Statistics]:
        return self._chrf._extract_corpus_statistics(hypotheses, [references])

    def score(self, total: Statistics) -> float:
        return self._chrf._compute_f_score([int(count) for count in total])

    @property
    def signature(self) -> str:
        return f"nc:6|nw:0|beta:2|sacrebleu:{sacrebleu.__version__}"


class Wer(Metric):
    on_words = True

    def statistics(
        self, hypotheses: Sequence[str], references: Sequence[str]
    ) -> Sequence[Statistics]:
        import jiwer

        output = jiwer.process_words(list(references), list(hypotheses))
        edits = [
            sum(
                max(
                    chunk.ref_end_idx - chunk.ref_start_idx, chunk.hyp_end_idx - chunk.hyp_start_idx
                )
                for chunk in alignment
                if chunk.type != "equal"
            )
            for alignment in output.alignments
        ]
        return list(zip(edits, map(len, output.references), strict=True))

    def score(self, total: Statistics) -> float:
        edits, words = total
        return 100 * edits / max(words, 1)

    @property
    def signature(self) -> str:
        return f"jiwer:{version('jiwer')}"
