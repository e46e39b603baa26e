"""fairseq's label-smoothed loss, with token accuracy from the same softmax, and R-Drop."""

from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.criterions import register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import (
    LabelSmoothedCrossEntropyCriterion,
    LabelSmoothedCrossEntropyCriterionConfig,
    label_smoothed_nll_loss,
)
from fairseq.models import BaseFairseqModel
from fairseq.tasks import FairseqTask
from torch import Tensor


@dataclass
class LabelSmoothedConfig(LabelSmoothedCrossEntropyCriterionConfig):
    rdrop: float = field(
        default=0.0,
        metadata={"help": "run each batch twice, and weigh the two runs' disagreement by this"},
    )


class _SmoothedLoss(torch.autograd.Function):
    """Logits (tokens, vocabulary) -> each token's loss, its unsmoothed loss, and if it is right.

    The slope is the softmax minus the smoothed target. Autograd takes many more passes to find it.
    """

    @staticmethod
    def forward(
        ctx: Any, logits: Tensor, target: Tensor, smoothing: float, padding: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        # Float16 cannot hold the sum over a vocabulary, and bfloat16 can.
        log_probs = (logits.float() if logits.dtype == torch.float16 else logits).log_softmax(1)
        losses = label_smoothed_nll_loss(log_probs, target, smoothing, padding, reduce=False)
        loss, nll_loss = (own.float() for own in losses)
        real = (target != padding)[:, None]
        right = real & (nll_loss == -log_probs.amax(1, keepdim=True))
        ctx.save_for_backward(log_probs, nll_loss, target[:, None], real)
        ctx.smoothing = smoothing
        ctx.mark_non_differentiable(nll_loss, right)
        return loss, nll_loss, right

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, *_: Tensor) -> tuple[Tensor, None, None, None]:
        log_probs, nll_loss, target, real = ctx.saved_tensors
        slopes = log_probs.exp().sub_(ctx.smoothing / (log_probs.size(1) - 1))
        slopes.scatter_(1, target, ((-nll_loss).exp() - (1 - ctx.smoothing)).to(slopes.dtype))
        return slopes.mul_((gradient * real).to(slopes.dtype)), None, None, None


@register_criterion("lowres_label_smoothed_cross_entropy", dataclass=LabelSmoothedConfig)
class LabelSmoothedWithAccuracy(LabelSmoothedCrossEntropyCriterion):
    def __init__(
        self,
        task: FairseqTask,
        sentence_avg: bool,
        label_smoothing: float,
        ignore_prefix_size: int = 0,
        rdrop: float = 0.0,
    ) -> None:
        super().__init__(task, sentence_avg, label_smoothing, ignore_prefix_size)
        self._rdrop = rdrop

    def forward(
        self, model: BaseFairseqModel, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        sentences, runs = sample["target"].size(0), 2 if self._rdrop and model.training else 1
        inputs = sample["net_input"]
        if runs == 2:
            inputs = {name: torch.cat([rows, rows]) for name, rows in inputs.items()}
            sample = sample | {"target": sample["target"].repeat(2, 1)}
        logits, target = self._logits_and_target(model, model(**inputs), sample)
        loss, nll_loss, right = _SmoothedLoss.apply(logits, target, self.eps, self.padding_idx)
        if reduce:
            loss, nll_loss = loss.sum(), nll_loss.sum()
        real = target != self.padding_idx
        if runs == 2:
            one, other = logits.float().log_softmax(1).chunk(2)
            both_ways = ((one.exp() - other.exp()) * (one - other)).sum(1) * real[: len(one)]
            loss, nll_loss = (loss + self._rdrop * both_ways.sum() / 2) / 2, nll_loss / 2
        sample_size = sentences if self.sentence_avg else sample["ntokens"]
        # The parent's `reduce_metrics` turns `n_correct` and `total` into `accuracy`.
        logged = {
            "loss": loss.detach(),
            "nll_loss": nll_loss,
            "ntokens": sample["ntokens"],
            "nsentences": sentences,
            "sample_size": sample_size,
            "n_correct": right.sum(),
            "total": real.sum(),
        }
        return loss, sample_size, logged

    def _logits_and_target(
        self, model: BaseFairseqModel, output: tuple[Tensor, Any], sample: dict[str, Any]
    ) -> tuple[Tensor, Tensor]:
        if getattr(model, "returns_logits", False) and not self.ignore_prefix_size:
            return output[0].flatten(0, 1), sample["target"].flatten()
        return self.get_lprobs_and_target(model, output, sample)  # which serve as logits too
