"""What happens to a sentence before it is cut into pieces, in training and translation alike."""

from itertools import repeat

from fairseq_lowres.caches import word_cache
from fairseq_lowres.corpus.records import Pair, Sentence, shared_word, text_of, texts_of
from fairseq_lowres.text.languages import find_language
from fairseq_lowres.text.markup import around_markup, split_words, splits_at_spaces
from fairseq_lowres.text.normalization import fold, normalize
from fairseq_lowres.text.profiles import PROFILES

_CLOSING_PUNCTUATION = ".,;:!?।॥۔،؛؟"
# A longer row of dots is cut into several words, or joining them would take quadratic time.
MAX_JOINED_LETTERS = 100


class Cleaner:
    def __init__(self, source_lang: str, profile: str) -> None:
        self._profile, language = PROFILES[profile], find_language(source_lang)
        self._fold = word_cache(lambda word: around_markup(word, lambda text: fold(text, language)))

    def source(self, sentence: Sentence) -> Sentence:
        """A word that vanishes, or joins the one before, takes its tags with it."""
        if sentence and not sentence[0].tags and not splits_at_spaces(line := text_of(sentence)):
            sentence = list(map(shared_word, split_words(line)))
        cleaned: Sentence = []
        texts = self._profile.source(list(map(self._fold, texts_of(sentence))))
        if all(map(str.strip, texts, repeat(_CLOSING_PUNCTUATION))):  # as in most sentences
            return [
                word if text == word.text else shared_word(text, word.tags)
                for word, text in zip(sentence, texts, strict=True)
            ]
        for word, text in zip(sentence, texts, strict=True):
            if (
                cleaned
                and self._profile.attach_punctuation
                and not text.strip(_CLOSING_PUNCTUATION)
                and len(cleaned[-1].text) < MAX_JOINED_LETTERS
            ):
                cleaned[-1] = shared_word(cleaned[-1].text + text, cleaned[-1].tags)
            elif text:
                cleaned.append(shared_word(text, word.tags))
        return cleaned

    def target(self, line: str) -> str:
        return " ".join(filter(None, self._profile.target(normalize(line).split())))

    def pair(self, pair: Pair) -> Pair:
        source, target = self.source(pair.source), self.target(pair.target)
        return Pair(source, target, pair.line, pair.domain, pair.file, pair.corpus)
