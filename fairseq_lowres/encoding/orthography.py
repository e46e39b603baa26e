"""How one language is written: which signs are letters, and whether words have spaces between."""

import io
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import regex
import sentencepiece

from fairseq_lowres.text.markup import MARKUP, ZERO_WIDTH_SPACE
from fairseq_lowres.text.numbers import NUMBER
from fairseq_lowres.text.scripts import main_script

# A sign that is a letter is given to the model as one that Unicode counts as a letter too.
STAND_INS = {"'": "ʾ", "+": "ᐩ", ":": "ː"} | dict(zip("0123456789", "ᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸ", strict=True))
_APOSTROPHES = "'’‘ʼ"
# Of the words, how many must have the sign between two letters. English has 1% with an apostrophe.
MIN_LETTER_SHARE = 0.03
# Stands for a real space, where the spaces between words are ours.
SPACE = "␣"
_UNSPACED_SCRIPTS = {"Cjk", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan", "Javanese", "Yi"}
MIN_UNSPACED_LETTERS = 18  # between two spaces, in any other script
_LETTER = r"[\p{L}\p{M}]"
_INNER_SIGN = regex.compile(rf"[{''.join(STAND_INS)}{_APOSTROPHES}](?<={_LETTER}.)(?=\p{{L}})")


@dataclass
class Orthography:
    letters: str = ""  # those of `STAND_INS` that the language has
    # A SentencePiece model in base 64, which finds the words of a text that has no spaces.
    segmenter: str = ""
    script: str = ""
    zero_width: bool = False  # whether U+200B stands between words more often than a space

    @classmethod
    def learn(cls, lines: Sequence[str]) -> "Orthography":
        text, script = " ".join(lines), main_script(lines)
        words = len(text.split()) + text.count(ZERO_WIDTH_SPACE)
        inner = Counter(map(_stand_in, _INNER_SIGN.findall(text)))
        letters = "".join(
            sign
            for sign, stand_in in STAND_INS.items()
            if inner[stand_in] > MIN_LETTER_SHARE * words and stand_in not in text
        )
        unspaced = script in _UNSPACED_SCRIPTS and not _is_korean(text)
        learned = cls(letters, "", script, 2 * text.count(ZERO_WIDTH_SPACE) > words)
        if len(text) > words * (8 if unspaced else MIN_UNSPACED_LETTERS):
            runs = [run[0] for line in lines for run in learned._runs.finditer(line) if run["run"]]
            learned.segmenter = _learn_segmenter(runs) if runs else ""
        return learned

    @cached_property
    def _runs(self) -> regex.Pattern[str]:
        letter = _LETTER if self.script == "Latin" else rf"(?:(?!\p{{Latin}}){_LETTER})"
        number = r"\d++(?:[-.,:/]\d++)*+" if self.script == "Latin" else NUMBER
        return regex.compile(rf"{MARKUP.pattern}|{number}|(?P<run>{letter}++)|[\p{{Latin}}\d]++")

    @cached_property
    def _processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=b64decode(self.segmenter))

    def segment(self, word: str) -> list[str]:
        """The words in a stretch without spaces. Punctuation stays with the word before it."""
        starts, opened = [], False
        for found in self._runs.finditer(word):
            start, mark = found.start(), found["mark"]
            if mark and (mark[1] == "/" or mark[-1] == "*"):  # it closes the word before it
                continue
            for piece in self._processor.encode(found[0], out_type=str) if found["run"] else [""]:
                starts += [] if opened else [start]
                start, opened = start + len(piece), bool(mark)
        starts[:1] = [0]
        return [word[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]

    @cached_property
    def _signs(self) -> regex.Pattern[str]:
        signs = "|".join(map(_either, self.letters))
        return regex.compile(rf"(?<={_LETTER})(?:{signs})++|(?<!{signs})(?:{signs})++(?=\p{{L}})")

    def to_model(self, text: str) -> str:
        if not self.letters:
            return text
        return self._signs.sub(lambda found: "".join(map(_stand_in, found[0])), text)

    def target_to_model(self, text: str) -> str:
        stretches = text.split()
        if self.segmenter:
            stretches = [" ".join(self.segment(stretch)) for stretch in stretches]
        text = (f" {SPACE} " if self.segmenter or self.zero_width else " ").join(stretches)
        return self.to_model(" ".join(text.replace(ZERO_WIDTH_SPACE, " ").split()))

    def from_model(self, text: str) -> str:
        """Its letters only. `join` deals with spaces."""
        for sign in self.letters:
            text = text.replace(STAND_INS[sign], sign)
        return text

    def join(self, words: Sequence[str]) -> str:
        if self.zero_width:
            return regex.sub(
                rf"\u200b*(?:{SPACE}\u200b*)+", " ", ZERO_WIDTH_SPACE.join(words)
            ).strip()
        if not self.segmenter:
            return " ".join(words)
        # Two numbers or two Latin words must not run into each other.
        kept = r"\d" if self.script == "Latin" else r"\p{Latin}\d"
        text = regex.sub(rf"(?<![{kept}]) | (?![{kept}])", "", " ".join(words))
        return " ".join(text.replace(SPACE, " ").split())


def _either(sign: str) -> str:
    return f"[{_APOSTROPHES if sign in _APOSTROPHES else sign}]"


def _stand_in(sign: str) -> str:
    return STAND_INS["'" if sign in _APOSTROPHES else sign]


def _is_korean(text: str) -> bool:
    return 2 * len(regex.findall(r"\p{Hangul}", text[:10_000])) > len(text[:10_000].split())


def _learn_segmenter(runs: Sequence[str]) -> str:
    """Pieces that are seen often enough to be learned stand in for words."""
    model, letters = io.BytesIO(), "".join(runs)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(runs),
        model_writer=model,
        vocab_size=len(set(letters)) + min(len(letters) // 80, 16_000) + 10,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        num_threads=1,
        minloglevel=2,
    )
    return b64encode(model.getvalue()).decode()
