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
        output = model(**inputs)
        if output[0].dtype == torch.bfloat16 and runs == 1:
            # Our models train so on a CPU, where float32 would cost a tenth of an update's time.
            kept = slice(self.ignore_prefix_size, None)
            log_probs = output[0][:, kept].flatten(0, 1).log_softmax(1)
            target = sample["target"][:, kept].flatten()
        else:
            log_probs, target = self.get_lprobs_and_target(model, output, sample)
        losses = label_smoothed_nll_loss(log_probs, target, self.eps, self.padding_idx, False)
        loss, nll_loss = (own.float().sum() if reduce else own for own in losses)
        real = target != self.padding_idx
        if runs == 2:
            one, other = log_probs.chunk(2)
            both_ways = ((one.exp() - other.exp()) * (one - other)).sum(1) * real[: len(one)]
            loss, nll_loss = (loss + self._rdrop * both_ways.sum() / 2) / 2, nll_loss / 2
        sample_size = sentences if self.sentence_avg else sample["ntokens"]
        with torch.no_grad():
            right = log_probs.gather(1, target[:, None])[:, 0] == log_probs.amax(1)
        # The parent's `reduce_metrics` turns `n_correct` and `total` into `accuracy`.
        logged = {
            "loss": loss.detach(),
            "nll_loss": nll_loss.detach(),
            "ntokens": sample["ntokens"],
            "nsentences": sentences,
            "sample_size": sample_size,
            "n_correct": (right & real).sum(),
            "total": real.sum(),
        }
        return loss, sample_size, logged
