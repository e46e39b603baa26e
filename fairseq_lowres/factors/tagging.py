"""Taggers for named factors, and the folder that `lowres tag train` keeps them in."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairseq_lowres.corpus.records import Sentence, Word, shared_word, text_of
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.classes import WordClasses
from fairseq_lowres.factors.tagger import Tagger
from fairseq_lowres.factors.treebanks import NO_TAG, read_treebank
from fairseq_lowres.files import checksum
from fairseq_lowres.folders import OutputFolder, read_manifest, verify_files
from fairseq_lowres.text.languages import Language
from fairseq_lowres.text.normalization import fold
from fairseq_lowres.text.scripts import main_script

TAGGER_KIND = "tagger"
_ANY_LANGUAGE = Language("", "")


@dataclass
class Factor:
    name: str
    tags: list[str]
    tagger: Tagger | WordClasses


def learn_factors(sentences: Sequence[Sentence], names: Sequence[str]) -> list[Factor]:
    return [
        Factor(name, tags_in(sentences, index), Tagger.learn(sentences, index))
        for index, name in enumerate(names)
    ]


def tags_in(sentences: Sequence[Sentence], factor: int) -> list[str]:
    return sorted({word.tags[factor] for sentence in sentences for word in sentence})


def apply_factors(factors: Sequence[Factor], sentence: Sentence) -> Sentence:
    words = [word.text for word in sentence]
    columns = [factor.tagger.tag(words) for factor in factors]
    return list(map(shared_word, words, zip(*columns, strict=True)))


def save_factors(factors: Sequence[Factor], folder: Path) -> dict[str, list[str]]:
    """Returns what `load_factors` needs."""
    for index, factor in enumerate(factors):
        (folder / f"tagger{index}.{factor.tagger.file_ending}").write_bytes(factor.tagger.model)
    return {factor.name: factor.tags for factor in factors}


def load_factors(folder: Path, tags: dict[str, list[str]]) -> list[Factor]:
    def tagger(index: int) -> Tagger | WordClasses:
        induced = (folder / f"tagger{index}.{WordClasses.file_ending}").exists()
        kind = WordClasses if induced else Tagger
        return kind((folder / f"tagger{index}.{kind.file_ending}").read_bytes())

    return [Factor(name, known, tagger(index)) for index, (name, known) in enumerate(tags.items())]


def _folded(sentence: Sentence) -> Sentence:
    return [Word(fold(word.text, _ANY_LANGUAGE) or word.text, word.tags) for word in sentence]


def train_tagger(treebank: Path, names: Sequence[str], out: Path) -> None:
    folder = OutputFolder(out, TAGGER_KIND, {"data": checksum(treebank), "factors": names})
    if folder.is_finished():
        return
    sentences = list(map(_folded, read_treebank(treebank, names)))
    with folder.building() as stage:
        factors = learn_factors(sentences, names)
        commonest = _commonest_tags(sentences)
        folder.finish(
            stage,
            factors=save_factors(factors, stage),
            script=main_script(map(text_of, sentences)),
            baseline=commonest,
        )


def _commonest_tags(sentences: Sequence[Sentence]) -> dict[str, tuple[str, ...]]:
    """For each word, and under the empty word for all unseen ones."""
    words = [word for sentence in sentences for word in sentence]
    counts = Counter([*words, *(Word("", word.tags) for word in words)])
    return dict(reversed([word for word, _ in counts.most_common()]))


class TaggerFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.manifest = read_manifest(folder, TAGGER_KIND)
        verify_files(folder, self.manifest)
        self.factors = load_factors(folder, self.manifest["factors"])

    def require_script(self, lines: Sequence[str], where: object) -> None:
        script, learned = main_script(lines), self.manifest["script"]
        if script and script != learned:
            raise UserError(
                f"{where} is in the {script} script, but {self._folder} learned {learned}; "
                "train a tagger on text in that script"
            )

    def tag(self, sentence: Sentence) -> Sentence:
        """The words come back as they were written."""
        tagged = apply_factors(self.factors, _folded(sentence))
        return [Word(word.text, new.tags) for word, new in zip(sentence, tagged, strict=True)]

    def evaluate(self, treebank: Path) -> dict[str, Any]:
        """In per cent of the words that have a tag. With several factors, all must be right."""
        sentences = list(map(_folded, read_treebank(treebank, [*self.manifest["factors"]])))
        self.require_script(list(map(text_of, sentences)), treebank)
        usual = self.manifest["baseline"]
        judged = [
            (word, guess.tags == word.tags, usual.get(word.text, usual[""]) == [*word.tags])
            for sentence in sentences
            for word, guess in zip(sentence, self.tag(sentence), strict=True)
            if word.tags != (NO_TAG,) or "pos" not in self.manifest["factors"]
        ]
        unseen = [right for word, right, _ in judged if word.text not in usual]
        return {
            "words": len(judged),
            "accuracy": 100 * sum(right for _, right, _ in judged) / len(judged),
            "most_frequent_tag": 100 * sum(right for _, _, right in judged) / len(judged),
            "unseen_words": len(unseen),
            "unseen_accuracy": 100 * sum(unseen) / len(unseen) if unseen else None,
        }
