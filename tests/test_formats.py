"""What a release wrote opens in every later one. The files are never made again."""

import shutil
from pathlib import Path

from helpers import detokenized, fairseq, fairseq_train, load_checkpoint, lowres, read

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


def test_version_2_keeps_its_styles():
    folder = FORMATS / "2"
    translated = lowres("translate", folder / "best", "--no-context", "-i", folder / "test.kn")
    assert translated.lines == read(folder / "test.tcy")
