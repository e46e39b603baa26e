"""A corpus by two translators, each with their own topics and spelling of common words."""

import json
import random
from itertools import product

import numpy as np
import pytest
from helpers import corpus_options, detokenized, fairseq, lowres, refusal, tiny, write, write_corpus

import fairseq_lowres
from fairseq_lowres.adaptation.clustering import find_styles
from fairseq_lowres.alignment.word_alignment import Bitext, align
from fairseq_lowres.factors.formats import untagged

COMMON = ["".join(letters) for letters in product("bdgk", "aei", "mn")]
TOPICS = [[f"{start}{vowel}" for vowel in "aeiou"] for start in ("sh", "tr")]
ENDINGS = "or", "ul"


def translated(line, style):
    return " ".join(word + ENDINGS[style] * (word in COMMON) for word in line.split())


def pairs_of(style, count, chance, topics=1):
    for _ in range(count):
        words = chance.sample(COMMON, 5) + chance.sample(TOPICS[style], topics)
        line = " ".join(chance.sample(words, len(words)))
        yield line, translated(line, style)


def styles_of(pairs):
    text = Bitext.of(*([line.split() for line in side] for side in zip(*pairs, strict=True)))
    return find_styles(text, align(text, {}), len(pairs))


def test_stretches_of_one_translator_get_one_style_and_a_shuffled_corpus_has_only_one():
    chance = random.Random(0)
    pairs = [pair for style in (0, 1, 0) for pair in pairs_of(style, 500, chance)]
    first, second, third = map(set, np.split(styles_of(pairs), 3))
    assert second.isdisjoint(first | third)
    assert styles_of(chance.sample(pairs, len(pairs))) is None
    assert styles_of([(line, translated(line, 0)) for line, _ in pairs]) is None
    assert styles_of(pairs[:1]) is None


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("styles"), random.Random(0)
    write_corpus(folder / "train", [*pairs_of(0, 600, chance), *pairs_of(1, 600, chance)])
    valid = [
        pair for style in (0, 1) for at in range(40) for pair in pairs_of(style, 1, chance, at % 2)
    ]
    write_corpus(folder / "valid", valid)
    return corpus_options(folder, ["train", "valid"])


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("styled")
    words = write(folder / "words.txt", ["zebu\toxen"])
    options = "--dictionary", words, "--minutes", 0.4, "--out", folder / "model"
    lowres("train", *corpus, *options)
    return folder / "model"


def test_a_line_that_shows_no_style_takes_that_of_its_neighbours(model):
    manifest = json.loads((model / "manifest.json").read_bytes())
    assert (manifest["parts"], manifest["styles"]) == (["smt"], True)
    chance, translator = random.Random(1), fairseq_lowres.load(model)
    ((plain, _),) = pairs_of(0, 1, chance, topics=0)
    alone = set()
    for style in (0, 1):
        sources, targets = zip(*pairs_of(style, 12, chance), strict=True)
        lines = [*sources, "", plain, "zebu"]
        assert translator.translate(lines) == [*targets, "", translated(plain, style), "oxen"]
        stdin = "\n".join(lines)
        assert lowres("translate", model, stdin=stdin).lines == translator.translate(lines)
        alone.add(lowres("translate", model, "--no-context", stdin=stdin).lines[-2])
    assert alone == set(translator.translate([plain]))


def test_a_valid_set_in_one_style_makes_that_the_usual_one_whatever_the_topic(tmp_path):
    chance, model = random.Random(0), tmp_path / "model"
    write_corpus(tmp_path / "train", [*pairs_of(0, 700, chance), *pairs_of(1, 400, chance)])
    pairs = [(line, translated(line, 1)) for line, _ in pairs_of(0, 70, chance)]
    write_corpus(tmp_path / "valid", pairs[:50])
    lowres("train", *corpus_options(tmp_path, ["train", "valid"]), "--minutes", 0.4, "--out", model)
    sources, targets = zip(*pairs[50:], strict=True)
    assert fairseq_lowres.load(model).translate(sources) == list(targets)
    named = lowres("translate", model, "--style", 1, stdin="\n".join(sources)).lines
    assert named == [translated(line, 0) for line in sources]


def test_one_line_in_two_stretches_follows_each_and_styles_are_judged_once(model, monkeypatch):
    chance, translator, calls = random.Random(1), fairseq_lowres.load(model), []
    classify = translator.styles.classify
    monkeypatch.setattr(translator.styles, "classify", lambda *a: calls.append(a) or classify(*a))
    ((plain, _),) = pairs_of(0, 1, chance, topics=0)
    lines = [line for style in (0, 1) for line, _ in pairs_of(style, 150, chance)]
    first, *_, last = translator.translate([plain, *lines, plain])
    assert (first, last, len(calls)) == (translated(plain, 0), translated(plain, 1), 1)


def test_neighbours_that_do_not_belong_together_are_ignored(model):
    chance = random.Random(1)
    lines = [line for at in range(60) for line, _ in pairs_of(at % 2, 1, chance, at % 5)]
    alone = fairseq_lowres.load(model, context=False).translate(lines)
    assert fairseq_lowres.load(model).translate(lines) == alone


def test_training_lists_the_styles_and_one_can_be_named(model):
    listed = json.loads((model / "manifest.json").read_bytes())["style_list"]
    assert [one["name"] for one in listed] == ["1", "2"]
    lines = [line for line, _ in pairs_of(0, 12, random.Random(1))]
    for style, one in enumerate(listed):
        assert one["pairs"] == pytest.approx(600, abs=50) and one["file"].endswith("train.kn")
        assert one["lines"][0] <= 300 + 600 * style <= one["lines"][1]
        assert any(word.endswith(ENDINGS[style]) for word in one["words"])
        found = lowres("translate", model, "--style", one["name"], stdin="\n".join(lines)).lines
        assert found == [translated(line, style) for line in lines]
    assert "choose 1 to 2, or neutral" in refusal("translate", model, "--style", "3")


def test_a_guess_from_the_source_is_cautious_and_approved_lines_overrule_it(model):
    translator, chance = fairseq_lowres.load(model), random.Random(1)
    lines = [line for line, _ in pairs_of(0, 40, chance)]
    hinted = [line for at in range(40) for line, _ in pairs_of(0, 1, chance, at % 15 == 0)]
    sure, unsure = (
        translator.styles.classify(list(map(untagged, text)), context=True)[:, 0]
        for text in (lines, hinted)
    )
    assert sure.min() > 0.9 and 0.5 < unsure.mean() < 0.7
    translator.learner.detach()
    for style in (1, 0, 1):  # the later translator wins, though the topics are the first style's
        approved = [line for line, _ in pairs_of(0, 30, chance)]
        translator.learn((line, translated(line, style)) for line in approved)
        with translator.learner.refreshed(True) as (memory, _):
            requests = translator.requests(list(map(untagged, lines)), memory)
        assert np.mean([request.style[style] for request in requests]) > 0.6
        found = " ".join(translator.translate(lines))
        assert found.count(ENDINGS[style]) > 4 * found.count(ENDINGS[1 - style])


def test_texts_in_one_call_are_not_each_others_context(model):
    translator, chance = fairseq_lowres.load(model), random.Random(1)
    ((plain, _),) = pairs_of(0, 1, chance, topics=0)
    for style in (0, 1):
        lines = [line for line, _ in pairs_of(style, 12, chance)]
        found = translator.translate(["", *lines, plain], lengths=[13, 1])
        assert found == [*translator.translate(["", *lines]), *translator.translate([plain])]


def test_the_network_writes_in_the_style_it_is_told_and_fairseq_still_reads_it(
    corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr("fairseq_lowres.training.selection.choose_system", lambda _: "combined")
    model = tmp_path / "model"
    lowres("train", *corpus, "--out", model, "--", *tiny(), "--max-update", 500)
    assert json.loads((model / "manifest.json").read_bytes())["parts"] == ["smt", "neural"]
    translator, chance = fairseq_lowres.load(model), random.Random(1)
    assert translator.factors == ()
    ((plain, _),) = pairs_of(0, 1, chance, topics=0)
    for style in (0, 1):
        lines = [*(line for line, _ in pairs_of(style, 12, chance)), plain]
        requests = translator.requests(list(map(untagged, lines)))
        draft = translator.combination.parts["neural"].propose(requests, 1)[-1][0].text
        assert {word[-2:] for word in draft.split()} == {ENDINGS[style]}
        assert translator.translate(lines)[-1] == translated(plain, style)
    stock = model, "--path", model / "model.pt", "--input", write(tmp_path / "input", lines[:1])
    (found,) = detokenized(fairseq("interactive", *stock).out)
    assert found.split()[0].startswith(lines[0][:3])
