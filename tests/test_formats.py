"""What a release wrote opens in every later one. The files are never made again."""

import shutil
from pathlib import Path

import pytest
from helpers import detokenized, fairseq, fairseq_train, load_checkpoint, lowres, read

import fairseq_lowres
from fairseq_lowres.files import checksum, read_json
from fairseq_lowres.parts.smt.decoder import WEIGHTS

FORMATS = Path(__file__).with_name("formats")


def test_version_1_translates_and_trains(tmp_path):
    folder = FORMATS / "1"
    data, expected = folder / "data", read(folder / "model.tcy")
    source = data / "text/test.kn"
    assert lowres("translate", folder / "model", "-i", source).lines == expected
    for model in ("rules", "best"):
        assert lowres("translate", folder / model, "-i", source).lines == read(
            data / "text/test.tcy"
        )
    tagged = lowres("tag", "apply", folder / "tagger", "-i", source).lines
    assert tagged == read(data / "text/test.tagged.kn")
    checkpoint = shutil.copy(folder / "checkpoint_last.pt", tmp_path)
    assert detokenized(fairseq("generate", data, "--path", checkpoint).out) == expected
    sizes = ["--encoder-embed-dim", 16, "--encoder-ffn-embed-dim", 16]
    fairseq_train(data, tmp_path, *sizes, "--lr-scheduler", "lowres_linear", "--max-update", 151)
    assert load_checkpoint(checkpoint)["optimizer_history"][-1]["num_updates"] == 151


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_combination_keeps_its_styles_and_its_folder(version, tmp_path):
    text = FORMATS / str(version)
    model = text / "best"
    before = {path: checksum(path) for path in model.rglob("*") if path.is_file()}
    translated = lowres("translate", model, "--no-context", "-i", text / "test.kn")
    assert translated.lines == read(text / "test.tcy")
    assert before == {path: checksum(path) for path in model.rglob("*") if path.is_file()}
    test = "--test", text / "test"
    lowres("prepare", "--like", model, *test, "--out", tmp_path)
    generated = detokenized(fairseq("generate", tmp_path, "--path", model / "model.pt").out)
    assert len(generated) == len(translated.lines)


@pytest.mark.parametrize("version", [1, 2])
def test_the_migration_keeps_every_weight_of_a_combination(version):
    model = FORMATS / str(version) / "best"
    old, combination = read_json(model / "combination.json"), fairseq_lowres.load(model).combination
    search = dict(zip(WEIGHTS, combination.parts["smt"].weights, strict=True))
    assert (
        search
        == dict.fromkeys(["style", "style_choice", "provenance", "drafted_joints"], 0)
        | dict.fromkeys(["precedent_words", "precedent_pairs"], 0)
        | old["search"]
    )
    assert list(combination.weights.values()) == list(old["rescoring"].values())
    parts = combination.parts.items()
    known = {f"{name}.{key}" for name, part in parts for key in part.first_weights}
    assert combination.weights.keys() <= known


def test_a_store_of_version_1_is_still_in_force(tmp_path):
    model = shutil.copytree(FORMATS / "3/best", tmp_path / "model")
    shutil.copytree(FORMATS / "3/learned", model / "learned")
    translator = fairseq_lowres.load(model)
    assert translator.translate(["ban 7 gim", "she"]) == ["later 7", "term"]
    assert translator.forget([("ban 2 gim", "later 2")]) == 1
    assert translator.translate(["ban 7 gim"]) == ["7 earlier"]
