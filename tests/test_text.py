import unicodedata
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_lowres.errors import UserError
from fairseq_lowres.text.languages import LANGUAGES, find_language
from fairseq_lowres.text.markup import MARKUP, replace_markup
from fairseq_lowres.text.normalization import fold, normalize, precomposed_habits
from fairseq_lowres.text.profiles import PROFILES
from fairseq_lowres.text.scripts import main_script, transliteration, usual_script
from fairseq_lowres.text.subwords import Subwords
from fairseq_lowres.text.tokenization import tokenize

messy = st.text("ಕನ್ೇाक़ड़ييكکٔٲُa'’:. \t\u200c\u200d\ufeff\xa0\u2028", max_size=12)


def tokens(text, lang):
    return tokenize(fold(text, find_language(lang)), find_language(lang))


@pytest.mark.parametrize(
    ("lang", "spellings"),
    [
        ("tcy", ["ಕಾಡ್\u200cಗ್", "ಕಾಡ್\u200dಗ್", "ಕಾಡ್\u200bಗ್", "ಕಾಡ್ಗ್"]),
        ("doi", ["कु’न", "कु'न", "कुʼन"]),
        ("hi", ["\u095c", "\u0921\u093c"]),
        ("ks", ["کٲشُر", unicodedata.normalize("NFD", "کٲشُر"), "كٲشُر"]),
        ("ks", ["آیہ", "\u0627\u0653\u064aہ"]),
        ("kas_Arab", ["\u0626", "\u064a\u0654", "\u06cc\u0654"]),
        ("ml", ["അവൻ", "അവന്\u200d"]),
    ],
)
def test_spellings_of_a_word_are_read_alike_as_one_word(lang, spellings):
    read = {tuple(tokens(spelling, lang)) for spelling in spellings}
    assert len(read) == 1
    assert len(read.pop()) == 1


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("kn", "ಹೆಸರು: ರಾಮ", ["ಹೆಸರು", ":", "ರಾಮ"]),
        ("kn", 'ಕನ್ನಡ "a" & b', ["ಕನ್ನಡ", '"', "a", '"', "&", "b"]),
        ("doi", "कु'न कुन चनाऽ।", ["कु'न", "कुन", "चनाऽ", "।"]),
        ("ks", "کٲشُر چھُ۔", ["کٲشُر", "چھُ", "۔"]),
        ("xx", "1,000.5 ₹ 👩\u200d🌾", ["1,000.5", "₹", "👩\u200d🌾"]),
        ("ar", "كي", ["كي"]),
        ("en", "It's 3.5, no?", ["It's", "3.5", ",", "no", "?"]),
    ],
)
def test_tokens_keep_marks_and_punctuation(lang, text, expected):
    assert tokens(text, lang) == expected


@given(messy, st.sampled_from(["kn", "ks", "ml", "xx"]))
def test_folding_is_stable_and_blind_to_composition(text, lang):
    language = find_language(lang)
    folded = fold(text, language)
    assert fold(folded, language) == folded
    assert fold(unicodedata.normalize("NFD", text), language) == folded


@given(messy)
def test_normalizing_loses_nothing_visible(text):
    def visible(text):
        return Counter(
            char for char in unicodedata.normalize("NFD", text) if char.split() and char != "\ufeff"
        )

    assert visible(normalize(text)) == visible(text)


def test_a_split_letter_is_mapped_back_only_if_the_corpus_writes_it_whole():
    assert precomposed_habits(
        ["\u095c \u095c \u0921\u093c", "\u095b \u091c\u093c \u091c\u093c"]
    ) == {"\u0921\u093c": "\u095c"}


def test_every_language_is_found_by_both_codes():
    from indicnlp.langinfo import SCRIPT_RANGES

    for row in LANGUAGES:
        assert find_language(row.code) is find_language(row.flores) is row
    assert {*SCRIPT_RANGES, "ur"} - {row.code for row in LANGUAGES} == {"kK"}  # its name for `kok`
    with pytest.raises(UserError, match="not a language code"):
        find_language("../kn")


@pytest.mark.parametrize(
    ("profile", "side", "text", "expected"),
    [
        ("default", "source", "a a (b) 12 &", "a a (b) 12 &"),
        ("kannada-tulu", "source", "ಅ 14 ! (ಬ) 14ರಂದು", "ಅ (ಬ) 14ರಂದು"),
        ("kashmiri-english", "source", "کٲشُر BBC (چھُ)۔ 12", "کٲشُر چھُ۔"),
        ("kashmiri-english", "target", "It's 12 Cafés.", "its 12 cafs"),
        (
            "hindi-dogri",
            "source",
            "<a href=x>घर</a> घर (दो (तीन) चार) ५% [x y] गया!!! &amp;",
            "घर 5 गया!",
        ),
    ],
)
def test_profiles_clean_as_their_papers_do_and_keep_words_in_place(profile, side, text, expected):
    words = getattr(PROFILES[profile], side)(text.split())
    assert len(words) == len(text.split())
    assert " ".join(filter(None, words)) == expected


def test_the_main_script_is_that_of_most_letters():
    assert main_script(["ಮನೆಯಲ್ಲಿ TV", "12345 ..."]) == usual_script(find_language("tcy")) == "Kannada"
    assert main_script(["12 ।"]) == ""
    assert all(map(usual_script, LANGUAGES))


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("Devanagari", "Kannada", "राम १।", "ರಾಮ ೧।"),
        ("Gurmukhi", "Devanagari", "ਪੰਜਾਬ", "पंजाब"),
        ("Malayalam", "Kannada", "അവൻ", "ಅವನ್"),
        ("Devanagari", "Bengali", "वन", "বন"),
        ("Arabic", "Latin", "کٲشُر", "کٲشُر"),
    ],
)
def test_transliteration_writes_only_letters_that_exist(source, target, text, expected):
    assert text.translate(str.maketrans(transliteration(source, target))) == expected


def test_subwords_give_the_text_back():
    words = ["ಕಾಡ್\u200cಗ್", "ಕಾಸ್\u200dನ್", "ಹೆಸರು:", '"a"', "&", "ﬁ²", "<unk>", "<s>"]
    subwords = Subwords.learn(Counter(words * 3), 8000)
    assert subwords.join(piece for word in words for piece in subwords.split(word)) == " ".join(
        words
    )
    assert not any("<unk>" in subwords.split(word) for word in words)


@settings(max_examples=1000)
@given(
    st.lists(st.sampled_from([*"aB1 .-_()/:<>[]{}%$@#&;`\\~b", "www", "com", "http"]), max_size=9)
)
def test_the_quick_look_misses_no_markup(parts):
    text = "".join(parts)
    assert replace_markup(text, "X") == MARKUP.sub("X", text)
