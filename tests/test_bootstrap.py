import numpy as np
import pytest
import sacrebleu
from evaluation_helpers import score_json, sentences, spoil
from helpers import lowres, write

from fairseq_lowres.evaluation.bootstrap import Estimate, Resampling
from fairseq_lowres.evaluation.metrics import METRICS
from fairseq_lowres.evaluation.scoring import Scorer

REFERENCES = sentences(100, longest=10)


@pytest.fixture
def run(tmp_path):
    """Each keyword is a system: its lines, or a tuple with the lines of each seed."""

    def arguments(*options, **systems):
        for name, lines in systems.items():
            if isinstance(lines, tuple):
                for seed, own in enumerate(lines):
                    write(tmp_path / name / f"seed{seed}", own)
            else:
                write(tmp_path / name, lines)
        reference = write(tmp_path / "ref", REFERENCES)
        return ["--lang", "en", "--ref", reference, *options, *map(tmp_path.joinpath, systems)]

    return arguments


def test_intervals_are_sacrebleus(run, monkeypatch):
    monkeypatch.delenv("SACREBLEU_SEED", raising=False)
    lines = spoil(REFERENCES, 0.3, 1)
    (found,) = score_json(*run("--sacrebleu-defaults", "--metrics", "bleu,chrf,ter", one=lines))
    metrics = {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF(), "ter": sacrebleu.TER()}
    for key, metric in metrics.items():
        low, high = found["intervals"][key]
        expected = metric.corpus_score(lines, [REFERENCES], n_bootstrap=1000)._ci
        assert (high - low) / 2 == pytest.approx(expected, abs=1e-3)


def test_identical_outputs_have_p_1_in_every_metric(run):
    lines = spoil(REFERENCES, 0.3, 1)
    against = score_json(*run(first=lines, second=lines))[1]["against"]["first"]
    assert {key: found["p"] for key, found in against.items()} == dict.fromkeys(METRICS, 1)


def test_a_better_system_is_better_whichever_way_the_metric_runs(run):
    systems = {
        name: spoil(REFERENCES, rate, 1) for name, rate in (("a", 0.1), ("b", 0.5), ("c", 0.9))
    }
    best, middle, worst = score_json(*run("--baseline", "b", "--metrics", "bleu,wer", **systems))
    assert middle["against"] == {}
    assert [found["verdict"] for found in best["against"]["b"].values()] == ["better"] * 2
    assert best["against"]["b"]["wer"]["difference"] == best["wer"] - middle["wer"] < 0
    assert worst["against"]["b"]["bleu"]["verdict"] == "worse"
    every = score_json(*run("--all-pairs", "--metrics", "bleu", **systems))
    assert [list(found["against"]) for found in every] == [[], ["a"], ["a", "b"]]


def test_the_seed_decides_the_samples(run):
    arguments = run("--metrics", "chrf", one=spoil(REFERENCES, 0.3, 1))
    assert score_json(*arguments) == score_json(*arguments)
    assert (
        score_json(*arguments)[0]["intervals"]
        != score_json(*arguments, "--seed", 2)[0]["intervals"]
    )


def test_about_one_in_twenty_equally_good_systems_is_called_different():
    scorer, chance = Scorer("en", ["wer"]), np.random.default_rng(0)
    outputs = [
        scorer.statistics(spoil(REFERENCES, 0.3, seed), REFERENCES)["wer"] for seed in (1, 2)
    ]
    significant = []
    for trial in range(600):
        swapped = chance.random((len(REFERENCES), 1)) < 0.5
        both = np.hstack([np.where(swapped, *outputs), np.where(swapped, *outputs[::-1])])
        totals = Resampling(200, trial).totals(both).T
        first, second = (Estimate.of_runs([totals[at] / totals[at + 1]]) for at in (0, 2))
        significant.append((first - second).p_value < 0.05)
    assert 0.03 < np.mean(significant) < 0.08


@pytest.mark.parametrize("spread", [0, 0.5])
def test_the_luck_of_seeds_is_not_called_a_difference(spread):
    chance, significant = np.random.default_rng(0), []
    for trial in range(500):
        systems = chance.normal(size=(100, 2)).repeat(3, axis=1)
        scores = systems + chance.normal(size=(100, 6)) + spread * chance.normal(size=6)
        means = Resampling(100, trial).totals(scores).T / 100
        significant.append(
            (Estimate.of_runs(means[:3]) - Estimate.of_runs(means[3:])).p_value < 0.05
        )
    assert 0.02 < np.mean(significant) < 0.08


def test_a_folder_is_one_system_with_several_seeds(run, tmp_path):
    unsteady = tuple(spoil(REFERENCES, rate, 1) for rate in (0.05, 0.2, 0.5))
    steady = tuple(spoil(REFERENCES, 0.1, seed) for seed in range(3))
    base = spoil(REFERENCES, 0.45, 9)
    write(tmp_path / "steady" / ".DS_Store", ["not a seed"])
    arguments = run("--metrics", "chrf", base=base, unsteady=unsteady, steady=steady)
    _, loose, tight = score_json(*arguments)
    own = [Scorer("en", ["chrf"]).score(lines, REFERENCES)["chrf"] for lines in unsteady]
    assert [seed["chrf"] for seed in loose["seeds"]] == own
    assert loose["chrf"] == pytest.approx(np.mean(own))
    assert loose["intervals"]["chrf"][0] < min(own) < max(own) < loose["intervals"]["chrf"][1]
    assert loose["against"]["base"]["chrf"]["difference"] > 10
    assert loose["against"]["base"]["chrf"]["verdict"] == "not significant"
    assert tight["against"]["base"]["chrf"]["verdict"] == "better"
    assert "steady (3 seeds)" in lowres("score", *arguments).out


def test_identical_sets_of_seeds_have_p_1(run):
    seeds = tuple(spoil(REFERENCES, 0.2, seed) for seed in range(2))
    found = score_json(*run("--metrics", "bleu", a=seeds, b=seeds))
    assert found[1]["against"]["a"]["bleu"]["p"] == 1
