"""Several corpora, a related language, untranslated text and a parent model, on made-up words."""

import random
import shutil

import numpy as np
import pytest
import torch
from helpers import corpus_options, load_checkpoint, lowres, refusal, tiny, write, write_corpus

import fairseq_lowres
from fairseq_lowres.arrays.numbering import SPECIAL_WORDS, Vocabulary
from fairseq_lowres.files import read_json
from fairseq_lowres.parts.neural import training
from fairseq_lowres.parts.neural.checkpoints import open_task
from fairseq_lowres.parts.neural.transfer import copy_rows
from fairseq_lowres.parts.smt.decoder import NO_CACHE
from fairseq_lowres.parts.smt.interpolation import fit_shares, interpolate
from fairseq_lowres.parts.smt.kneser_ney import estimate, estimate_each
from fairseq_lowres.parts.smt.language_model import LanguageModel, score_words

_chance = random.Random(0)
GERMAN = ["".join(_chance.choices("bdfhnrsuei", k=7)) for _ in range(60)]
STEMS = [*dict.fromkeys("".join(_chance.choices("klmptvaoy", k=6)) for _ in range(70))][:60]
LOWER, UPPER = (dict(zip(GERMAN, STEMS, strict=True)) for _ in range(2))
# The two relatives share most words, and differ in the ten that every sentence has.
UPPER |= {word: f"{LOWER[word]}z" for word in GERMAN[:10]}
LANGS = "de", "dsb"


def pairs(count, lexicon, known=60, seed=0):
    chance = random.Random(seed)
    lines = [
        chance.sample(GERMAN[:10], 2) + chance.sample(GERMAN[10:known], 3) for _ in range(count)
    ]
    return [(" ".join(line), " ".join(map(lexicon.get, line))) for line in lines]


def train(folder, corpora, *options, langs=LANGS, system="smt"):
    """`corpora` has each --train, and last the --valid."""
    files = [write_corpus(folder / f"corpus{at}", own, langs) for at, own in enumerate(corpora)]
    named = [word for path in files[:-1] for word in ("--train", path)]
    command = "train", "-s", langs[0], "-t", langs[1], "--no-clean", "--system", system
    lowres(*command, *named, "--valid", files[-1], "--out", folder / "model", *options)
    return fairseq_lowres.load(folder / "model")


def share_right(translator, test):
    sources, references = zip(*test, strict=True)
    return np.mean(np.array(translator.translate(sources)) == references)


def test_a_mixed_language_model_is_the_mix_of_its_parts_and_sums_to_one():
    vocabulary = Vocabulary(SPECIAL_WORDS)
    texts = [
        vocabulary.encode(line.split() for _, line in pairs(200, lexicon, 20))
        for lexicon in (LOWER, UPPER)
    ]
    models = estimate_each(texts, 3)
    alone, beside = (
        score_words(LanguageModel.of(model), NO_CACHE, texts[0])
        for model in (estimate(texts[0], 3), models[0])
    )
    assert beside == pytest.approx(alone, abs=0.05)  # it knows the other text's words too
    valid = pairs(30, LOWER, 20, 1) + pairs(10, UPPER, 20, 2)
    shares = fit_shares(models, vocabulary.encode(line.split() for _, line in valid))
    assert shares == pytest.approx([0.75, 0.25], abs=0.1)
    mixed = LanguageModel.of(interpolate(models, shares))
    words = [word for word in vocabulary.words if word != "<s>"]
    for line in valid[::9]:
        rows = vocabulary.encode([*line[1].split()[:2], word] for word in words)
        assert sum(10 ** score_words(mixed, NO_CACHE, rows)[2::3]) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("wanted", [LOWER, UPPER])
def test_the_corpus_that_is_like_valid_wins_and_the_other_lends_words(tmp_path, wanted):
    other = UPPER if wanted is LOWER else LOWER
    corpora = pairs(600, other), pairs(80, wanted, 30, 1), pairs(15, wanted, 30, 2)
    assert share_right(train(tmp_path, corpora), pairs(40, wanted, seed=3)) > 0.9


@pytest.mark.parametrize(("ours", "theirs"), [(1, 1), (1, -1), (-1, -1)])
def test_a_related_corpus_teaches_words_in_our_own_spelling(tmp_path, caplog, ours, theirs):
    def turned(texts, way):
        return [pair[::way] for pair in texts]

    valid, langs = pairs(15, LOWER, seed=2), ("de", "hsb")[::theirs]
    leaked = [(source, "tatata") for source, _ in valid]
    related = write_corpus(tmp_path / "related", turned(pairs(300, UPPER) + leaked, theirs), langs)
    corpora = turned(pairs(100, LOWER, 30, 1), ours), turned(valid, ours)
    option = "--related", "-".join(langs), related
    translator = train(tmp_path, corpora, *option, langs=LANGS[::ours])
    assert "300 pairs" in caplog.text
    assert share_right(translator, turned(pairs(40, LOWER, seed=3), ours)) > 0.9


def test_a_related_corpus_that_does_not_help_is_left_out(tmp_path, caplog):
    scrambled = dict(zip(GERMAN, STEMS[::-1], strict=True))
    related = write_corpus(tmp_path / "related", pairs(300, scrambled), ("fi", "et"))
    corpora = pairs(200, LOWER, seed=1), pairs(15, LOWER, seed=2)
    translator = train(tmp_path, corpora, "--related", "fi-et", related)
    assert "so it is left out" in caplog.text
    assert share_right(translator, pairs(40, LOWER, seed=3)) == 1


@pytest.mark.parametrize("given", [["de"], ["dehsb", "file"], ["de-de", "file"], ["de-hsb"]])
def test_a_related_corpus_needs_two_languages_and_files(sample, tmp_path, given):
    command = "train", *corpus_options(sample), "--out", tmp_path, "--related", *given
    assert "two languages and a corpus" in refusal(*command)


def test_a_network_learns_from_tagged_back_translations_but_none_of_valid(tmp_path, monkeypatch):
    def keep_data(arguments, *others):
        shutil.copytree(arguments[0], tmp_path / "bin")
        return fit(arguments, *others)

    fit, valid = training.fit, pairs(15, LOWER, seed=2)
    monkeypatch.setattr(training, "fit", keep_data)
    untranslated = pairs(400, LOWER, seed=4)
    text = write(tmp_path / "mono", [target for _, target in untranslated + valid])
    options = "--monolingual", text, "--", *tiny(), "--max-update", 1, "--valid-beam", 0
    translator = train(tmp_path, [pairs(100, LOWER), valid], *options, system="neural")
    assert len(translator.translate([valid[0][0]])) == 1
    made = [(tmp_path / f"bin/text/train.{lang}").read_text().split("\n")[100:-1] for lang in LANGS]
    assert made[1] == [target for _, target in untranslated]
    assert len(set(zip(*made, strict=True)) & set(untranslated)) > 350

    task = open_task(tmp_path / "bin")
    epochs = []
    for epoch in (1, 2):
        task.cfg.train_subset, task.cfg.seed, task.cfg.dataset_impl = "train", 1, "mmap"
        task.load_dataset("train", epoch)
        firsts = [int(pair["source"][0]) for pair in task.dataset("train")]
        tagged = [first for first in firsts if first >= len(task.src_dict.symbols)]
        assert len(firsts) - len(tagged) == 100
        assert 160 < len(tagged) < 240
        epochs.append(tagged)
    assert epochs[0] != epochs[1]


def test_a_new_piece_starts_as_the_mean_of_the_old_ones_that_spell_it():
    rows = torch.full((3, 1), -1.0)
    copy_rows(torch.tensor([[1.0], [2], [4]]), ["▁a", "b", "bc"], rows, ["bc", "▁abc", "bx"])
    assert rows.flatten().tolist() == [4, 2.5, -1]


def test_a_network_goes_on_from_a_parent_with_other_pieces(trained, sample, tmp_path):
    command = "train", *corpus_options(sample, ["train", "valid"]), "--system", "neural"
    command += "--vocab-size", 190, "--factors", "none", "--from", trained.model
    brief = "--", "--max-update", 20, "--max-tokens", 256, "--lr", 0.002
    lowres(*command, "--out", tmp_path / "child", *brief)
    assert read_json(tmp_path / "child/manifest.json")["updates"] <= 20
    weights = load_checkpoint(tmp_path / "child/model.pt")["model"]
    assert weights["decoder.output.weight"].size(1) == 48
    test = zip(
        *((sample / f"test.{lang}").read_text().splitlines() for lang in ("kn", "tcy")), strict=True
    )
    plain = [
        (" ".join(word.split("|")[1] for word in source.split()), target) for source, target in test
    ]
    assert share_right(fairseq_lowres.load(tmp_path / "child"), plain) > 0.5

    wider = lowres(
        *command, "--out", tmp_path / "wide", *brief, "--encoder-embed-dim", 64, status=2
    )
    assert "keep the sizes" in wider.err


def test_a_parent_with_no_network_is_refused_before_anything_is_trained(tmp_path, caplog):
    train(tmp_path, [pairs(30, LOWER), pairs(5, LOWER, seed=1)])
    caplog.clear()
    command = "train", "-s", "de", "-t", "dsb", "--train", tmp_path / "corpus0", "--no-clean"
    refused = lowres(*command, "--from", tmp_path / "model", "--out", tmp_path / "child", status=2)
    assert "has no network" in refused.err
    assert "valid BLEU" not in caplog.text
