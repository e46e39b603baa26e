from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import Dictionary, LanguagePairDataset
from fairseq.models import BaseFairseqModel
from torch import nn

from fairseq_lowres.criterions.label_smoothed import LabelSmoothedWithAccuracy
from fairseq_lowres.datasets.bpe_dropout import FlatSentences
from fairseq_lowres.datasets.training_pairs import TrainingPairs
from fairseq_lowres.optim import muon
from fairseq_lowres.optim.linear_schedule import LinearSchedule, LinearScheduleConfig
from fairseq_lowres.optim.muon import Muon, MuonAdamW, MuonConfig, mark_hidden_matrices


class FixedLogits(BaseFairseqModel):
    returns_logits = True

    def forward(self, logits):
        return (logits,)

    def get_normalized_probs(self, net_output, log_probs):
        return net_output[0].float().log_softmax(-1)


@pytest.mark.parametrize(("smoothing", "sentence_avg"), [(0.0, False), (0.1, False), (0.3, True)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, None), (torch.bfloat16, 1e-2)])
def test_the_criterion_agrees_with_fairseqs(smoothing, sentence_avg, dtype, tolerance):
    torch.manual_seed(0)
    logits = torch.randn(2, 3, 7)
    logits[0, 0, 4] = logits[1, 0, 6] = logits[1, 2, 1] = 9  # two right, and one on padding
    logits[..., 0] += 5
    logits[0, 1, 5] = -150  # too unlikely for any float
    logits = logits.to(dtype).requires_grad_()
    sample = {
        "net_input": {"logits": logits},
        "target": torch.tensor([[4, 5, 2], [6, 2, 1]]),
        "ntokens": 5,
    }
    task = SimpleNamespace(target_dictionary=Dictionary())
    results = []
    for kind in (LabelSmoothedCrossEntropyCriterion, LabelSmoothedWithAccuracy):
        loss, size, logged = kind(task, sentence_avg, smoothing)(FixedLogits(), sample)
        results.append((loss, size, logged["nll_loss"], torch.autograd.grad(2 * loss, logits)))
    torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance)
    assert (logged["n_correct"], logged["total"]) == (2, 5)


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("shape", [(96, 32), (32, 96)])
def test_orthogonalizing_keeps_the_directions_and_evens_their_sizes(shape, bfloat16, monkeypatch):
    monkeypatch.setattr(muon, "has_fast_bfloat16", lambda device: bfloat16)
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    matrix = left * torch.logspace(0, -1.5, 32) @ right
    small, large, nothing = muon.orthogonalize(
        torch.stack([1e-3 * matrix, 50 * matrix, 0 * matrix])
    )
    for result in (small, large):
        sizes = (left.T @ result @ right.T).diagonal()
        assert 0.5 < sizes.min() < sizes.max() < 1.5
        assert (result - left * sizes @ right).norm() < 0.15 * result.norm()
    assert not nothing.any()


def test_only_the_embeddings_learn_at_their_scale_of_the_rate():
    steps = []
    for scale in (1.0, 0.25):
        model = nn.Sequential(nn.Embedding(5, 4), nn.Linear(4, 4))
        mark_hidden_matrices(model, excluding=[model[0]])
        for weights in model.parameters():
            weights.grad = torch.ones_like(nn.init.zeros_(weights))
        MuonAdamW(model.parameters(), 0.01, 0.9, 0.0, scale).step()
        steps.append(torch.stack([weights.mean() for weights in model.parameters()]))
    assert (steps[1] / steps[0]).tolist() == pytest.approx([0.25, 1, 1])


@pytest.mark.parametrize("shape", [(24, 8), (8, 24)])
def test_the_optimizer_is_torchs_muon_on_hidden_matrices_and_adamw_elsewhere(shape, monkeypatch):
    # The two approximate this step differently, so both get one and the same.
    def whiten(matrices, *_):
        return matrices.sign()

    monkeypatch.setattr(muon, "orthogonalize", whiten)
    monkeypatch.setattr("torch.optim._muon._zeropower_via_newtonschulz", whiten)
    torch.manual_seed(0)
    ours, theirs = nn.Linear(*shape), nn.Linear(*shape)
    theirs.load_state_dict(ours.state_dict())
    mark_hidden_matrices(ours, excluding=[])
    optimizers = [
        MuonAdamW(ours.parameters(), lr=0.01, momentum=0.95, weight_decay=0.1),
        torch.optim.Muon(
            [theirs.weight], lr=0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW([theirs.bias], lr=0.01, betas=(0.9, 0.98), weight_decay=0),
    ]
    for _ in range(4):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours.bias, theirs.bias)
    torch.testing.assert_close(ours.weight, theirs.weight)


def test_the_rate_warms_up_and_anneals_to_zero():
    optimizer = Muon(MuonConfig(lr=[1.0]), nn.Linear(2, 2).parameters())
    schedule = LinearSchedule(
        LinearScheduleConfig(max_update=10, lr=[1.0], warmup_updates=2), optimizer
    )
    rates = [schedule.step_update(update) for update in (0, 2, 6, 10, 11)]
    assert rates == pytest.approx([1 / 3, 1, 0.5, 0, 0])


def test_rdrop_adds_the_divergence_of_two_runs_in_training_only():
    class Noisy(FixedLogits):
        def forward(self, logits):
            return (logits + noise[: len(logits)],)

    torch.manual_seed(0)
    logits, noise, target = torch.randn(1, 3, 7), torch.randn(2, 3, 7), torch.tensor([[4, 2, 1]])
    sample = {"net_input": {"logits": logits}, "target": target, "ntokens": 2}
    task = SimpleNamespace(target_dictionary=Dictionary())
    criterion = LabelSmoothedWithAccuracy(task, False, 0.0, rdrop=3.0)
    runs = (logits + noise)[:, :2].log_softmax(-1)
    losses = [nn.functional.nll_loss(run, target[0, :2], reduction="sum") for run in runs]
    divergence = nn.functional.kl_div(runs, runs.flip(0), reduction="sum", log_target=True) / 2
    torch.testing.assert_close(criterion(Noisy(), sample)[0], (sum(losses) + 3 * divergence) / 2)
    torch.testing.assert_close(criterion(Noisy().eval(), sample)[0], losses[0])


def test_training_batches_go_back_and_forth_through_the_lengths():
    lengths = np.array([(source, target) for source in range(1, 9) for target in range(1, 9)]).T
    source, target = (FlatSentences(np.full(sizes.sum(), 4), sizes) for sizes in lengths)
    loaded = LanguagePairDataset(source, lengths[0], Dictionary(), target, lengths[1], Dictionary())
    order = TrainingPairs(loaded, 0, 99, 0, None, None).for_epoch(1, 1).ordered_indices()
    assert sorted(order) == list(range(64))
    assert np.abs(np.diff(lengths[:, order])).sum(0).tolist() == [1] * 63
