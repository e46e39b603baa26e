"""Scoring translations, for `lowres score` and for validation alike."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from fairseq_lowres.evaluation.metrics import Bleu, Chrf, Metric, Statistics, Wer
from fairseq_lowres.text.languages import Language, find_language
from fairseq_lowres.text.normalization import fold
from fairseq_lowres.text.tokenization import tokenize


class Column(NamedTuple):
    title: str
    metric: type[Metric]
    sentence_mean: bool = False


COLUMNS = {
    "bleu": Column("BLEU", Bleu),
    "chrf": Column("chrF", Chrf),
    "mean_chrf": Column("mean chrF", Chrf, sentence_mean=True),
    "wer": Column("WER", Wer),
}


def add_up(segments: Sequence[Statistics]) -> list[float]:
    return [sum(column) for column in zip(*segments, strict=True)]


class Scorer:
    """With `sacrebleu_defaults`, text is taken as it is and tokenised by 13a."""

    def __init__(
        self, lang: str, columns: Sequence[str] = tuple(COLUMNS), sacrebleu_defaults: bool = False
    ) -> None:
        self._fold = not sacrebleu_defaults
        self._language = (
            find_language(lang) if self._fold else Language(lang, lang, tokenizer="13a")
        )
        self.columns = {key: COLUMNS[key] for key in columns}
        self.metrics = {column.metric: column.metric() for column in self.columns.values()}

    def _views(self, lines: Sequence[str]) -> dict[bool, Sequence[str]]:
        """The lines as each value of `Metric.on_words` wants them."""
        if self._fold:
            lines = [fold(line, self._language) for line in lines]
        return {False: lines, True: [" ".join(tokenize(line, self._language)) for line in lines]}

    def statistics(
        self, hypotheses: Sequence[str], references: Sequence[str]
    ) -> dict[type[Metric], Sequence[Statistics]]:
        produced, wanted = self._views(hypotheses), self._views(references)
        return {
            kind: metric.statistics(produced[metric.on_words], wanted[metric.on_words])
            for kind, metric in self.metrics.items()
        }

    def score(self, hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, float]:
        statistics = self.statistics(hypotheses, references)
        scores = {}
        for key, column in self.columns.items():
            score, segments = self.metrics[column.metric].score, statistics[column.metric]
            scores[key] = (
                fmean(map(score, segments)) if column.sentence_mean else score(add_up(segments))
            )
        return scores

    @property
    def signatures(self) -> dict[str, str]:
        text = f"norm:{self._language.code if self._fold else 'none'}|"
        words = f"tok:{self._language.tokenizer}|"
        return {
            key: text + words * column.metric.on_words + self.metrics[column.metric].signature
            for key, column in self.columns.items()
        }
