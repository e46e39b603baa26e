"""Where a long line is cut. The sentences are model-written."""

import subprocess
import sys
from dataclasses import replace

import pytest
from helpers import ENVIRONMENT

from fairseq_lowres.encoding.cleaning import Cleaner
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.lengths import Lengths
from fairseq_lowres.encoding.passage import Passage
from fairseq_lowres.factors.formats import untagged


def sizes(line, lang, longest=20, usual=2):
    cleaned = Cleaner(lang, "default").source(untagged(line))
    return list(map(len, Lengths(longest, usual, 2).cut(cleaned, lang)))


@pytest.mark.parametrize(
    ("lang", "sentences"),
    [
        ("en", ["Ask Prof. Rao today.", "He knows."]),
        ("en", ["She came (Mrs. Rao) today.", "Good."]),
        ("deu", ["Das ist evtl. richtig.", "Wer weiß?"]),
        ("en", ["It is evtl.", "That is German."]),
        ("hi", ["कल श्री. शर्मा आए।", "वे गए।"]),
        ("hi", ["कल \u095bैड. शर्मा आए।", "वे गए।"]),  # a letter that cleaning takes apart
        ("doi", ["कल श्री. शर्मा आए।", "ओह् गे।"]),
        ("tcy", ["ಶ್ರೀ. ರಾವ್ ಬತ್ತೆರ್.", "ಆರ್ ಪೋಯೆರ್."]),
        ("yor", ["Mo rí Prof. Adé lánàá.", "Ó dára."]),
        ("hu", ["Ez szept. 5 után lesz.", "Jön a szept.", "Várjuk."]),
    ],
)
def test_a_listed_abbreviation_ends_no_sentence(lang, sentences):
    assert sizes(" ".join(sentences), lang) == [len(one.split()) for one in sentences]


def test_an_abbreviation_ends_no_clause_either():
    assert sizes("we met Dr. Rao, and then went home", "en", longest=5, usual=4) == [4, 4]


def test_a_model_uses_the_list_of_its_source_language(data):
    codec = replace(Codec.load(data), lengths=Lengths(20, 2, 2))
    for lang, count in {"kn": 1, "de": 2}.items():
        passage = Passage(["ಇಂದು ಶ್ರೀ. ರಾಮನು ಬಂದನು."], replace(codec, source_lang=lang), "test")
        assert len(passage.sources) == count


def test_sacremoses_is_not_imported_for_its_abbreviations():
    program = """
import sys
from fairseq_lowres.encoding.lengths import Lengths
from fairseq_lowres.factors.formats import untagged
Lengths(20, 4, 2).cut(untagged("Only Prof. Rao came to us."), "en")
print("sacremoses" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], env=ENVIRONMENT, text=True)
    assert printed.split() == ["False"]
