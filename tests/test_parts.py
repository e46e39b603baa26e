"""The interface of parts, and a combination that knows none of them."""

import json
import random
import shutil
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from helpers import corpus_options, lowres, read, refusal, strip_tags, write_corpus
from hypothesis import given
from hypothesis import strategies as st

import fairseq_lowres
from fairseq_lowres.corpus.records import text_of
from fairseq_lowres.encoding.tokenizer import Tokenizer
from fairseq_lowres.encoding.word_tokens import Truecaser
from fairseq_lowres.factors.formats import untagged
from fairseq_lowres.parts import PARTS
from fairseq_lowres.parts.interface import Candidate, Part, Request
from fairseq_lowres.text.subwords import Subwords
from fairseq_lowres.translation.combination import Combination

WORDS = [start + end for start in "bdgkmnpr" for end in ("ala", "ite", "omu")]


def toy_pairs(count, seed):
    """Short lines are for a phrase table, and long ones are beyond any reordering of one."""
    generator = random.Random(seed)
    for at in range(count):
        words = generator.sample(WORDS, 12 if at % 2 else 3)
        target = [*words[::-1], "fin"] if at % 2 else [f"{word}x" for word in words]
        yield " ".join(words), " ".join(target)


def test_a_new_part_is_one_file_and_one_line_of_the_registry(tmp_path, monkeypatch):
    monkeypatch.setitem(PARTS, "toy", "toy_part:ToyPart")
    short = [pair for pair in toy_pairs(1200, 0) if "fin" not in pair[1]]
    write_corpus(tmp_path / "train", [*short, *toy_pairs(200, 1)])
    write_corpus(tmp_path / "valid", toy_pairs(60, 2))
    corpus = *corpus_options(tmp_path, ["train", "valid"]), "--no-clean"
    lowres("train", *corpus, "--minutes", 0.5, "--out", tmp_path / "best")  # too few for a network
    model = shutil.move(tmp_path / "best", tmp_path / "moved")
    manifest = json.loads((model / "manifest.json").read_bytes())
    assert manifest["parts"] == ["smt", "toy"]
    sources, targets = zip(*toy_pairs(20, 3), strict=True)
    assert fairseq_lowres.load(model).translate(sources) == list(targets)
    assert max(manifest["valid"][name]["bleu"] for name in ("smt", "toy")) < 90

    lowres("train", *corpus, "--system", "toy", "--out", tmp_path / "alone")
    assert lowres("translate", tmp_path / "alone", stdin="bala dite\n").lines == ["dite bala fin"]
    (model / "parts/toy/ending.json").write_text('"other"')
    assert "parts/toy/ending.json is missing or damaged" in refusal("translate", model)
    monkeypatch.delitem(PARTS, "toy")
    assert "has a part called toy; upgrade" in refusal("translate", tmp_path / "alone")


@dataclass
class Listed(Part):
    """Proposes its texts whatever the request, and notes what it is asked."""

    scores: dict
    reads_drafts: bool = False
    candidates = 5
    train = save = load = None

    def propose(self, requests, count):
        self.drafts = [request.drafts for request in requests]
        found = [Candidate(text, {"score": score}) for text, score in self.scores.items()]
        return [found[:count] for _ in requests]


class Judge(Listed):
    scored_features = {"letters": 3.0}  # noqa: RUF012

    def score(self, requests, texts):
        self.judged = texts
        return [[{"letters": len(text)} for text in own] for own in texts]


def test_any_number_of_parts_draft_propose_and_judge():
    parts = {
        "a": Listed({"x": 0, "yy": -0.5, "hopeless": -4}, reads_drafts=True),
        "b": Listed({"zzz": 0, "x": -1}),
        "c": Judge({"x": 0}),
    }
    weights = {"a.score": 1, "a.missing": -3, "b.missing": -0.25, "c.letters": 1}
    combination, requests = Combination(parts, weights), [Request(untagged("line"))]
    (ranked,) = combination.rank(requests, 3)
    assert [(one.text, combination.total(one)) for one in ranked] == [
        ("yy", 1.25),
        ("x", 1),
        ("zzz", 0),
    ]
    assert (parts["a"].drafts, parts["b"].drafts) == ([("zzz", "x")], [()])
    assert parts["c"].judged == [["x", "yy", "zzz"]]
    assert ranked[2].features == {
        **{"a.score": 0, "a.missing": 1, "b.score": 0},
        **{"c.score": 0, "c.missing": 1, "c.letters": 3},
    }
    assert combination.rank([]) == []


def test_a_part_whose_scores_have_no_weight_is_not_asked_for_them():
    parts = {"a": Listed({"x": 0, "yy": 0, "zzz": 1}), "c": Judge({"x": 0})}
    (ranked,) = Combination(parts, {"a.score": 1}).rank([Request(untagged("line"))], 2)
    assert [one.text for one in ranked] == ["zzz", "x"]
    assert not hasattr(parts["c"], "judged")


def test_only_the_leaders_are_judged_and_a_lone_draft_is_one_of_them():
    parts = {
        "a": Listed({"x" * size: -size / 10 for size in range(1, 8)}),
        "c": Judge({"y" * 9: 0}),
    }
    parts["a"].candidates = 7
    weights = {"a.score": 1, "a.missing": -0.9, "c.letters": 1}
    ((best,),) = Combination(parts, weights).rank([Request(untagged("line"))])
    assert parts["c"].judged == [["x", "xx", "xxx", "xxxx", best.text]] and best.text == "y" * 9


def test_a_single_part_keeps_its_own_order():
    (ranked,) = Combination({"a": Judge({"x": 0, "yy": 5, "z": 9})}).rank([Request([])], 2)
    assert [(one.text, one.features) for one in ranked] == [
        ("x", {"a.score": 0}),
        ("yy", {"a.score": 5}),
    ]


@pytest.mark.parametrize("options", [["rules"], ["smt"], ["smt", "--vocab-size", 150]])
def test_a_candidate_links_words_to_their_translations(sample, tmp_path, options):
    corpus = corpus_options(sample, ["train", "valid"])
    lowres("train", *corpus, "--system", *options, "--out", tmp_path)
    translator = fairseq_lowres.load(tmp_path)
    lines = list(map(strip_tags, read(sample / "test.kn")))
    requests = translator.requests(list(map(untagged, lines)))
    ranked = translator.combination.rank(requests, 3)
    assert [own[0].text for own in ranked] == translator.translate(lines)
    assert max(map(len, ranked)) == (1 if options == ["rules"] else 3)
    partners = [
        {best.text.split()[j] for i, j in best.links if request.sentence[i].text == "ಇಂದು"}
        for request, (best, *_) in zip(requests, ranked, strict=True)
        if "ಇಂದು" in text_of(request.sentence)
    ]
    assert partners and all("ಇನಿ" in words for words in partners)
    assert min(map(len, partners)) < min(len(line.split()) for line in lines)


@given(st.lists(st.text('ab1."(', min_size=1, max_size=5), min_size=1), st.booleans())
def test_links_count_the_words_that_tokens_were_cut_from(words, subwords):
    pieces = Subwords.learn({"ab": 9, "a": 9, 'b1."(': 1}, 10) if subwords else None
    codec = pieces and SimpleNamespace(source_units=pieces)
    tokenizer = Tokenizer(*[Truecaser([], False)] * 2, codec)
    tokens = tokenizer.source(" ".join(words))
    links = tokenizer.word_links(tokens, tokens, [(at, 1, 1) for at in range(len(tokens))])
    assert links == [(at, at) for at in range(len(words))]


def test_a_beam_meant_for_a_network_does_not_narrow_the_phrase_search(tmp_path):
    write_corpus(tmp_path / "train", toy_pairs(40, 0))
    for system, beams in {"smt": [5, 200], "best": [100, 200]}.items():
        options = "--system", system, "--minutes", 0.3, "--out", tmp_path / system
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("fairseq_lowres.training.selection.choose_system", lambda _: "smt")
            lowres("train", *corpus_options(tmp_path, ["train"]), *options)
        models = (fairseq_lowres.load(tmp_path / system, beam=beam) for beam in (5, 200))
        assert [model.combination.parts["smt"].beam for model in models] == beams
