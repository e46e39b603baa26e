import json

import numpy as np
import pytest
from helpers import corpus_options, lowres, read, strip_tags, tiny, write, write_corpus

import fairseq_lowres
from fairseq_lowres.alignment.phrase_extraction import Spans
from fairseq_lowres.arrays.numbering import SPECIAL_WORDS, Vocabulary
from fairseq_lowres.arrays.ragged import Ragged
from fairseq_lowres.datasets.bpe_dropout import FlatSentences
from fairseq_lowres.datasets.dictionary import load_dictionary
from fairseq_lowres.datasets.splicing import FRAGMENTS_FILE, splice
from fairseq_lowres.encoding.repetition import without_loops
from fairseq_lowres.parts.smt.decoder import COLUMN, decode, one_for_one
from fairseq_lowres.parts.smt.drafts import draft_joints, follow_drafts
from fairseq_lowres.parts.smt.kneser_ney import estimate
from fairseq_lowres.parts.smt.language_model import LanguageModel
from fairseq_lowres.preparation.fragments import favouring_rare_words
from fairseq_lowres.training.selection import choose_system


def manifest(folder):
    return json.loads((folder / "manifest.json").read_bytes())


def test_the_default_is_no_worse_than_any_part_and_names_those_it_uses(sample, tmp_path, caplog):
    words, model = write(tmp_path / "words.txt", ["ಮೊಸಳೆ\tಮುದಲೆ"]), tmp_path / "model"
    options = ["--dictionary", words, "--out", model, "--", *tiny(), "--max-update", 150]
    lowres("train", *corpus_options(sample, ["train", "valid"]), *options)
    recorded = manifest(model)
    assert (recorded["system"], recorded["parts"]) == ("best", ["smt", "neural"])
    assert sorted(path.name for path in (model / "parts").iterdir()) == ["neural", "smt"]
    assert "using smt and neural" in caplog.text
    lowres("translate", model, "-i", sample / "valid.kn", "-o", tmp_path / "output")
    scoring = ["--lang", "tcy", "--metrics", "bleu,chrf", "--ref", sample / "valid.tcy", "--json"]
    (scores,) = json.loads(lowres("score", *scoring, tmp_path / "output").out)
    assert recorded["valid"].keys() == {"rules", "smt", "neural", "combined"}
    for metric in ("bleu", "chrf"):
        assert scores[metric] == pytest.approx(
            max(own[metric] for own in recorded["valid"].values())
        )

    translator, line = fairseq_lowres.load(model), strip_tags(read(sample / "test.kn")[0])
    empty, listed, odd = translator.translate(["", "ಮೊಸಳೆ", f"{line} 1947 ₹ Mary"])
    assert (empty, listed) == ("", "ಮುದಲೆ")
    assert {"1947", "₹", "Mary"} <= set(odd.split())


@pytest.mark.parametrize(
    "pairs", [[("ಅ", "ತ"), ("ಬ", "ದ")], [("ಅ 1", "ತ 1"), ("!", "?"), ("ಬ", "<s>")]]
)
def test_a_tiny_corpus_with_no_time_for_a_network_still_gives_a_translator(tmp_path, pairs):
    write_corpus(tmp_path / "train", pairs)
    model = tmp_path / "model"
    lowres("train", *corpus_options(tmp_path, ["train"]), "--minutes", 0.1, "--out", model)
    assert manifest(model)["valid"].keys() == {"rules", "smt"}
    assert lowres("translate", model, stdin="ಕ 5\n").lines == ["ಕ 5"]


@pytest.mark.parametrize(
    ("combined", "chosen"), [((31, 61), "combined"), ((35, 59), "smt"), ((29, 70), "smt")]
)
def test_the_combination_must_lose_in_neither_score(combined, chosen):
    assert choose_system({"rules": (31, 50), "smt": (30, 60), "combined": combined}) == chosen


def test_the_better_of_two_combinations_is_chosen():
    scores = {"smt": (30, 60), "smt with styles": (33, 62), "combined": (32, 62)}
    assert choose_system(scores) == "smt with styles"


def test_a_draft_marks_its_words_and_lends_a_form_that_no_option_has():
    vocabulary = Vocabulary()
    text, targets = (
        vocabulary.encode([["a", "b"], ["a"]]),
        vocabulary.encode([["walks"], ["home"], ["walks"]]),
    )
    drafts = vocabulary.encode([["walked", "home", "xyz"], ["home"]])
    options = follow_drafts(text, one_for_one(np.arange(3), targets), drafts, vocabulary)
    found = zip(
        options.starts,
        vocabulary.decode(options.targets),
        options.features[:, COLUMN["drafted"]],
        strict=True,
    )
    assert [*found] == [(0, ["walks"], 0), (1, ["home"], 1), (2, ["walks"], 0), (0, ["walked"], 1)]


@pytest.mark.parametrize("draft", ["x y z", "z x y", "y x z"])
def test_the_search_follows_the_word_order_of_a_draft(draft):
    vocabulary = Vocabulary(SPECIAL_WORDS)
    text, targets = vocabulary.encode(["abc"]), vocabulary.encode("xyz")
    options, model = one_for_one(np.arange(3), targets), LanguageModel.of(estimate(targets, 1))
    joints = draft_joints(text, options, vocabulary.encode([draft.split()]), len(vocabulary))
    weights = np.eye(len(COLUMN))[COLUMN["drafted_joints"]]
    found = decode(text, options, model, weights, 6, 50, 6, joints=joints)
    assert vocabulary.decode(found.targets)[0] == draft.split()
    assert (found.features @ weights).tolist() == [3, 1, 1, 1, 0, 0]


def test_spliced_pairs_are_translations_with_their_tags(homonyms, tmp_path):
    lowres(
        "prepare", *corpus_options(homonyms), "--no-clean", "--vocab-size", 25, "--out", tmp_path
    )
    dictionaries = [load_dictionary(tmp_path / f"dict.{lang}.txt") for lang in ("kn", "tcy")]
    sides = [
        FlatSentences.of(
            [
                dictionary.encode_line(line).long()
                for line in read(tmp_path / f"segmented/train.{lang}")
            ]
        )
        for dictionary, lang in zip(dictionaries, ("kn", "tcy"), strict=True)
    ]
    longer = splice(sides, np.load(tmp_path / FRAGMENTS_FILE), 1, np.random.default_rng(0))
    assert 1.9 < len(longer[1].ids) / len(sides[1].ids) < 2.4
    meanings = {"N|bat": "owl", "V|bat": "hit", "N|cat": "lynx", "V|run": "dash", "A|red": "pink"}
    right = []
    for at in range(len(sides[0]), len(longer[0])):
        source, target = (
            d.string(side[at], "sentencepiece").split()
            for d, side in zip(dictionaries, longer, strict=True)
        )
        if meanings.keys() >= set(source):  # or it has a placeholder
            right.append([*map(meanings.get, source)] == target)
    assert len(right) > 1000
    assert np.mean(right) > 0.98


def test_a_fragment_is_kept_by_the_root_of_its_rarest_words_count():
    source = Ragged.of([[0] * 2000 + [1] * 5])
    starts = np.r_[np.arange(1999), np.arange(1999, 2004)]
    sizes = np.full_like(starts, 2)
    kept = favouring_rare_words(Spans(starts, sizes, starts, sizes, sizes), source).source_starts
    assert kept[-5:].tolist() == starts[-5:].tolist()
    assert len(kept) - 5 == pytest.approx(1999 * (5 / 2000) ** 0.5, rel=0.25)


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("a b", "of the of the of the end", "of the end"),
        ("a b", "he ranananananan off", "he ran off"),
        ("a b", "very very good 1000000", "very very good 1000000"),
        ("na na na", "no no no", "no no no"),
        ("na, na, na!", "no no no indeed", "no no no indeed"),
        ("ever and always", "sada sada sada", "sada sada sada"),
    ],
)
def test_a_loop_is_said_once_unless_the_source_has_one(source, translation, expected):
    assert without_loops(translation, source) == expected
