from types import SimpleNamespace

import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import Dictionary
from fairseq.models import BaseFairseqModel
from torch import nn

from fairseq_lowres.criterions.label_smoothed import LabelSmoothedWithAccuracy
from fairseq_lowres.optim.linear_schedule import LinearSchedule, LinearScheduleConfig
from fairseq_lowres.optim.muon import Muon, MuonAdamW, MuonConfig, mark_hidden_matrices


class FixedLogits(BaseFairseqModel):
    def forward(self, logits):
        return (logits,)

    def get_normalized_probs(self, net_output, log_probs):
        return net_output[0].log_softmax(-1)


@pytest.mark.parametrize(("smoothing", "sentence_avg"), [(0.0, False), (0.1, False), (0.3, True)])
def test_the_criterion_agrees_with_fairseqs(smoothing, sentence_avg):
    torch.manual_seed(0)
    logits = torch.randn(2, 3, 7)
    logits[0, 0, 4] = logits[1, 0, 6] = logits[1, 2, 1] = 9  # two right, and one on padding
    logits[..., 0] += 5
    logits.requires_grad_()
    sample = {
        "net_input": {"logits": logits},
        "target": torch.tensor([[4, 5, 2], [6, 2, 1]]),
        "ntokens": 5,
    }
    task = SimpleNamespace(target_dictionary=Dictionary())
    results = []
    for kind in (LabelSmoothedCrossEntropyCriterion, LabelSmoothedWithAccuracy):
        loss, size, logged = kind(task, sentence_avg, smoothing)(FixedLogits(), sample)
        results.append((loss, size, logged["nll_loss"], torch.autograd.grad(loss, logits)))
    torch.testing.assert_close(*results)
    assert (logged["n_correct"], logged["total"]) == (2, 5)


@pytest.mark.parametrize("shape", [(24, 8), (8, 24)])
def test_the_optimizer_is_torchs_muon_on_hidden_matrices_and_adamw_elsewhere(shape):
    torch.manual_seed(0)
    ours, theirs = nn.Linear(*shape), nn.Linear(*shape)
    theirs.load_state_dict(ours.state_dict())
    start = ours.weight.detach().clone()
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
    # torch's orthogonalises in bfloat16.
    assert (ours.weight - theirs.weight).norm() < 0.05 * (theirs.weight - start).norm()


def test_the_rate_warms_up_and_anneals_to_zero():
    optimizer = Muon(MuonConfig(lr=[1.0]), nn.Linear(2, 2).parameters())
    schedule = LinearSchedule(
        LinearScheduleConfig(max_update=10, lr=[1.0], warmup_updates=2), optimizer
    )
    rates = [schedule.step_update(update) for update in (0, 2, 6, 10, 11)]
    assert rates == pytest.approx([1 / 3, 1, 0.5, 0, 0])
