"""fairseq's label-smoothed loss, with token accuracy from the same softmax."""

from typing import Any

from fairseq.criterions import register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import (
    LabelSmoothedCrossEntropyCriterion,
    LabelSmoothedCrossEntropyCriterionConfig,
    label_smoothed_nll_loss,
)
from fairseq.models import BaseFairseqModel
from torch import Tensor


@register_criterion(
    "lowres_label_smoothed_cross_entropy", dataclass=LabelSmoothedCrossEntropyCriterionConfig
)
class LabelSmoothedWithAccuracy(LabelSmoothedCrossEntropyCriterion):
    def forward(
        self, model: BaseFairseqModel, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        log_probs, target = self.get_lprobs_and_target(model, model(**sample["net_input"]), sample)
        loss, nll_loss = label_smoothed_nll_loss(
            log_probs, target, self.eps, self.padding_idx, reduce
        )
        real = target != self.padding_idx
        sentences = sample["target"].size(0)
        sample_size = sentences if self.sentence_avg else sample["ntokens"]
        # The parent's `reduce_metrics` turns `n_correct` and `total` into `accuracy`.
        logged = {
            "loss": loss.detach(),
            "nll_loss": nll_loss.detach(),
            "ntokens": sample["ntokens"],
            "nsentences": sentences,
            "sample_size": sample_size,
            "n_correct": (log_probs.detach().max(dim=1).indices.eq(target) & real).sum(),
            "total": real.sum(),
        }
        return loss, sample_size, logged
