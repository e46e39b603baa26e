import json
import subprocess

import pytest
from helpers import ENVIRONMENT, ROOT, read, write, write_sample


def run_recipe(name, out, *arguments, status=0):
    command = ["bash", ROOT / "recipes" / f"{name}.sh", *arguments]
    done = subprocess.run(
        command, env=ENVIRONMENT | {"OUT": str(out)}, capture_output=True, text=True, cwd=out.parent
    )
    assert done.returncode == status, done.stderr
    return done


def manifests(out):
    return {
        path.parts[-3]: json.loads(path.read_bytes()) for path in out.glob("*/model/manifest.json")
    }


def test_the_sample_run_learns_and_is_not_repeated_or_mixed(tmp_path):
    out = tmp_path / "with space"
    first = run_recipe("kn_tulu_pos", out)
    rows = [line.split() for line in first.stdout.splitlines()]
    bleu = {row[0]: float(row[1]) for row in rows if row and "-" in row[0].strip("-")}
    assert bleu["copy-the-source"] < 10 < 80 < min(bleu["with-pos"], bleu["without-pos"])
    assert "not the quality" in first.stdout
    models = manifests(out)
    assert (models["with-pos"]["factors"], models["without-pos"]["factors"]) == (["pos"], [])
    assert len({model["settings"]["optimization"]["max_update"] for model in models.values()}) == 1

    again = run_recipe("kn_tulu_pos", out)
    assert again.stdout == first.stdout
    assert "==" not in again.stderr
    assert "other settings" in run_recipe("kn_tulu_pos", out, "--", "--seed", "2", status=2).stderr


@pytest.mark.parametrize(
    ("name", "langs", "archs", "title"),
    [
        ("kn_tulu_pos", ("kn", "tcy"), ["transformer_base"] * 2, "Table 8"),
        (
            "ks_en",
            ("ks", "en"),
            ["lstm", "lstm_attention", "transformer_base"],
            "cleaned references",
        ),
        ("hi_doi", ("hi", "doi"), ["brnn", "brnn", "rnn"], "cleaned references"),
    ],
)
def test_every_paper_configuration_trains_and_decodes(tmp_path, name, langs, archs, title):
    sample = write_sample(tmp_path / "sample", *langs)
    for lang in langs:  # unsplit, so that the paper's split is applied
        write(tmp_path / "corpus" / f"train.{lang}", read(sample / f"train.{lang}")[:20])
    out = tmp_path / "out"
    done = run_recipe(
        name, out, "--paper", "corpus", "--", "--max-update", "2", "--no-save-optimizer-state"
    )
    assert title in done.stdout
    models = manifests(out)
    assert sorted(model["settings"]["model"]["_name"] for model in models.values()) == [
        f"lowres_{arch}" for arch in archs
    ]
    for row, model in models.items():
        assert model["updates"] == 2
        assert len(read(out / "translations" / row)) == (1 if name == "ks_en" else 2)
