"""What happens to a sentence before it is cut into pieces, in training and translation alike."""

from functools import partial

from fairseq_lowres.caches import word_cache
from fairseq_lowres.corpus.records import Pair, Sentence, shared_word
from fairseq_lowres.text.languages import find_language
from fairseq_lowres.text.normalization import fold, normalize
from fairseq_lowres.text.profiles import PROFILES

_CLOSING_PUNCTUATION = ".,;:!?।॥۔،؛؟"


class Cleaner:
    def __init__(self, source_lang: str, profile: str) -> None:
        self._profile = PROFILES[profile]
        self._fold = word_cache(partial(fold, language=find_language(source_lang)))

    def source(self, sentence: Sentence) -> Sentence:
        """A word that vanishes, or joins the one before, takes its tags with it."""
        cleaned: Sentence = []
        texts = self._profile.source([self._fold(word.text) for word in sentence])
        for word, text in zip(sentence, texts, strict=True):
            if (
                cleaned
                and self._profile.attach_punctuation
                and not text.strip(_CLOSING_PUNCTUATION)
            ):
                cleaned[-1] = shared_word(cleaned[-1].text + text, cleaned[-1].tags)
            elif text:
                cleaned.append(shared_word(text, word.tags))
        return cleaned

    def target(self, line: str) -> str:
        return " ".join(filter(None, self._profile.target(normalize(line).split())))

    def pair(self, pair: Pair) -> Pair:
        return Pair(self.source(pair.source), self.target(pair.target), pair.line, pair.domain)
