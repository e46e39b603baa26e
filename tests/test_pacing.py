"""A run's length follows the clock, the valid set and Ctrl-C, and its rate ends at zero."""

import os
import signal
from itertools import count, pairwise
from types import SimpleNamespace

import pytest
from helpers import corpus_options, lowres, tiny
from torch import nn

import fairseq_lowres
from fairseq_lowres.files import read_json
from fairseq_lowres.optim.linear_schedule import LinearSchedule, LinearScheduleConfig
from fairseq_lowres.optim.muon import Muon, MuonConfig
from fairseq_lowres.parts.neural import pacing, planning
from fairseq_lowres.parts.neural.options import parse_training_options
from fairseq_lowres.parts.neural.pacing import Limits, Pacer
from fairseq_lowres.parts.neural.sizing import choose_sizes
from fairseq_lowres.parts.neural.timing import Pace
from fairseq_lowres.parts.smt.part import SmtPart
from fairseq_lowres.tasks.factored_translation import FactoredTranslationTask


def schedule(updates):
    optimizer = Muon(MuonConfig(lr=[1.0]), nn.Linear(2, 2).parameters())
    return LinearSchedule(LinearScheduleConfig(max_update=updates, lr=[1.0]), optimizer)


def simulate(monkeypatch, limits, seconds, loss):
    """A run that was planned for 1,000 updates. Returns their rates, and the time taken."""
    rates, clock = [], SimpleNamespace(now=0.0)
    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: clock.now))
    cfg = SimpleNamespace(
        optimization=SimpleNamespace(max_update=1000, stop_time_hours=0),
        checkpoint=SimpleNamespace(maximize_best_checkpoint_metric=False),
    )
    trainer = SimpleNamespace(get_num_updates=rates.__len__, lr_scheduler=schedule(1000))

    def validate(*_):
        done = len(rates)
        return [None if done % 100 else loss(done)], done >= cfg.optimization.max_update

    pacer = Pacer(validate, limits)
    for update in count():
        rates.append(trainer.lr_scheduler.step_update(update))
        clock.now += seconds(update)
        if pacer(cfg, trainer)[1]:
            return rates, clock.now


@pytest.mark.parametrize(
    "seconds",
    [lambda _: 0.4, lambda _: 3, lambda update: 1 if update < 300 else 2.5],
    ids=["faster", "slower", "slowing"],
)
def test_a_run_fills_its_time_whatever_the_pace(monkeypatch, seconds):
    rates, end = simulate(monkeypatch, Limits(1000, 10**6, True), seconds, lambda done: -done)
    assert 990 < end < 1010
    assert max(rates) == 1
    assert rates[-1] < 0.03
    assert all(later <= rate for rate, later in pairwise(rates[100:]))


@pytest.mark.parametrize(("stops_early", "updates"), [(True, 600), (False, 1000)])
def test_a_run_winds_down_once_valid_gains_no_more(monkeypatch, stops_early, updates):
    limits = Limits(None, 1000, stops_early)
    rates, _ = simulate(monkeypatch, limits, lambda _: 1, lambda done: abs(done - 200))
    assert len(rates) == updates
    assert rates[-1] < 0.01


def test_a_revised_schedule_survives_a_resume():
    first, second = schedule(100), schedule(100)
    first.end_at(60, 40)
    second.load_state_dict(first.state_dict())
    assert second.step_update(50) == first.step_update(50) == pytest.approx(1 / 3)


@pytest.fixture
def ctrl_c():
    """A shell has its background jobs ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_leaves_the_network_so_far(sample, tmp_path, monkeypatch, ctrl_c):
    def interrupt(task, optimizer, model, update_num):
        if update_num == 30:
            os.kill(os.getpid(), signal.SIGINT)
        optimizer.step()

    monkeypatch.setattr(FactoredTranslationTask, "optimizer_step", interrupt)
    command = "train", "--system=neural", *corpus_options(sample, ["train", "valid"])
    lowres(*command, "--out", tmp_path, "--", *tiny(), "--max-update", 10_000)
    assert read_json(tmp_path / "manifest.json")["updates"] == 31
    assert fairseq_lowres.load(tmp_path).translate(["ರಾಮನು"])[0]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_before_the_network_leaves_the_parts_so_far(sample, tmp_path, monkeypatch, ctrl_c):
    monkeypatch.setattr(SmtPart, "train", lambda _: signal.raise_signal(signal.SIGINT))
    lowres("train", *corpus_options(sample, ["train", "valid"]), "--out", tmp_path)
    assert read_json(tmp_path / "manifest.json")["parts"] == ["rules"]


@pytest.mark.parametrize(
    ("corpus", "tokens_in_time", "width", "batch", "dropout", "rdrop"),
    [
        (300_000, 5e6, None, 1024, 0.0, None),
        (300_000, 8e6, None, 1024, None, None),
        (300_000, 30e6, None, 4096, 0.2, None),
        (1_500_000, 30e6, None, 4096, None, None),
        (1_500_000, 300e6, 256, 8192, 0.2, None),
        (300_000, 1e10, None, 8192, 0.3, 2.5),
        (8_000_000, 1e11, 512, 8192, 0.3, 2.5),
    ],
)
def test_sizes_follow_the_corpus_and_the_time(corpus, tokens_in_time, width, batch, dropout, rdrop):
    epoch = corpus + min(corpus, 500_000)

    def epochs_of(shape):
        return tokens_in_time / epoch / {None: 1, 256: 3, 512: 12}[shape.get("encoder-embed-dim")]

    chosen = choose_sizes(corpus, epoch, 60, epochs_of)
    names = "encoder-embed-dim", "max-tokens", "dropout", "rdrop"
    assert tuple(map(chosen.get, names)) == (width, batch, dropout, rdrop)


@pytest.mark.parametrize(
    ("given", "metric", "maximized"),
    [
        ("", "chrf", True),
        ("--valid-beam 0", "accuracy", True),
        ("--valid-beam 0 --best-checkpoint-metric loss", "loss", False),
        ("--valid-beam 0 --criterion label_smoothed_cross_entropy", "loss", False),
    ],
)
def test_the_loss_chooses_a_checkpoint_only_if_nothing_better_can(data, given, metric, maximized):
    plan = planning.make_plan(data, "lowres_transformer", given.split())
    args = parse_training_options(
        [*planning.plugin_options(data, "lowres_transformer"), *plan.options]
    )
    assert (args.best_checkpoint_metric, args.maximize_best_checkpoint_metric) == (
        metric,
        maximized,
    )


def test_a_real_run_goes_past_a_plan_that_was_too_cautious(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "measure_pace", lambda *_: Pace(50, 0.1))
    monkeypatch.setattr(pacing, "REVISION_SECONDS", 0)
    command = "train", "--system=neural", *corpus_options(sample, ["train", "valid"])
    brief = *tiny(), "--max-update", 40, "--valid-beam", 0
    lowres(*command, "--minutes", 10, "--out", tmp_path, "--", *brief)
    manifest = read_json(tmp_path / "manifest.json")
    assert int(manifest["plan"][-1]) < 20 < manifest["updates"] == 40
