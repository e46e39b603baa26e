"""The folder that `lowres tag train` keeps taggers in, and how accurate they are."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from fairseq_lowres.corpus.records import Sentence, Word, text_of
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.tagger import core_of
from fairseq_lowres.factors.tagging import apply_factors, learn_factors, load_factors, save_factors
from fairseq_lowres.factors.treebanks import NO_TAG, read_treebank
from fairseq_lowres.files import checksum, read_json, write_json
from fairseq_lowres.folders import OutputFolder, read_manifest, verify_files
from fairseq_lowres.text.scripts import main_script

TAGGER_KIND = "tagger"
BASELINE_FILE = "baseline.json"
_UNSEEN = ""


def _is_tagged(names: Sequence[str], word: Word) -> bool:
    """A word can lack a gender, but one without a part of speech was just left untagged."""
    named = zip(names, word.tags, strict=True)
    return not any(tag == NO_TAG and name.lower() in ("pos", "upos", "xpos") for name, tag in named)


def train_tagger(treebank: Path, names: Sequence[str], out: Path) -> None:
    folder = OutputFolder(out, TAGGER_KIND, {"data": checksum(treebank), "factors": names})
    if folder.is_finished():
        return
    sentences = [
        list(words)
        for sentence in read_treebank(treebank, names)
        for tagged, words in groupby(sentence, partial(_is_tagged, names))
        if tagged
    ]
    factors = learn_factors(sentences, names)
    with folder.building() as stage:
        write_json(stage / BASELINE_FILE, _commonest_tags(sentences))
        script = main_script(map(text_of, sentences))
        folder.finish(stage, factors=save_factors(factors, stage), script=script)


def _commonest_tags(sentences: Sequence[Sentence]) -> dict[str, tuple[str, ...]]:
    """For each word, and for all unseen ones."""
    counts = Counter(
        Word(text, word.tags)
        for sentence in sentences
        for word in sentence
        for text in (core_of(word.text), _UNSEEN)
    )
    return dict(reversed([word for word, _ in counts.most_common()]))


def _percent(right: Iterable[bool]) -> float | None:
    counts = Counter(right)
    return 100 * counts[True] / counts.total() if counts else None


class TaggerFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        manifest = read_manifest(folder, TAGGER_KIND)
        verify_files(folder, manifest)
        self._script = manifest["script"]
        self.factors = load_factors(folder, manifest["factors"])

    def require_script(self, sentences: Iterable[Sentence], where: object) -> None:
        script = main_script(map(text_of, sentences))
        if script and script != self._script:
            raise UserError(
                f"{where} is in the {script} script, but {self._folder} learned {self._script}; "
                "train a tagger on text in that script"
            )

    def tag(self, sentence: Sentence) -> Sentence:
        return apply_factors(self.factors, sentence)

    def evaluate(self, treebank: Path) -> dict[str, Any]:
        """In per cent. With several factors, a word is right if all its tags are."""
        names = [factor.name for factor in self.factors]
        sentences = read_treebank(treebank, names)
        self.require_script(sentences, treebank)
        usual = read_json(self._folder / BASELINE_FILE)
        words = [
            (core_of(word.text), word.tags, guess.tags)
            for sentence in sentences
            for word, guess in zip(sentence, self.tag(sentence), strict=True)
            if _is_tagged(names, word)
        ]
        unseen = [tags == guess for text, tags, guess in words if text not in usual]
        return {
            "words": len(words),
            "accuracy": _percent(tags == guess for _, tags, guess in words),
            "most_frequent_tag": _percent(
                [*tags] == usual.get(text, usual[_UNSEEN]) for text, tags, _ in words
            ),
            "unseen_words": len(unseen),
            "unseen_accuracy": _percent(unseen),
        }
