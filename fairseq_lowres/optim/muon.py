"""`lowres_muon`: Muon on the hidden matrices and AdamW on the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II
from torch import Tensor, nn
from torch.optim.adamw import adamw

from fairseq_lowres.optim.hardware import has_fast_bfloat16

HIDDEN = "hidden"
# Each row is the odd quintic nearest to 1 on what the rows before it leave of [0.008, 1.02].
_NEWTON_SCHULZ = ((7.56, -20.838, 14.717), (3.873, -3.066, 0.631), (2.832, -2.044, 0.433))


def mark_hidden_matrices(model: nn.Module, excluding: Iterable[nn.Module]) -> None:
    """Under --fp16 an optimizer gets unnamed copies, which keep only `param_group`."""
    excluded = {id(parameter) for module in excluding for parameter in module.parameters()}
    for parameter in model.parameters():
        if parameter.dim() == 2 and id(parameter) not in excluded:
            parameter.param_group = HIDDEN  # type: ignore[attr-defined]


def orthogonalize(matrices: Tensor) -> Tensor:
    """Push the singular values of (count, rows, columns) towards 1."""
    tall = matrices.size(1) > matrices.size(2)
    result = matrices.bfloat16() if has_fast_bfloat16(matrices.device) else matrices
    for step, (a, b, c) in enumerate(_NEWTON_SCHULZ):
        gram = result.mT @ result if tall else result @ result.mT
        scale: Tensor | float = 1.0
        if not step:  # the Gram matrix bounds the largest singular value
            bound = gram.norm(dim=(1, 2), keepdim=True).clamp(min=1e-14)
            gram, scale = gram / bound, bound.rsqrt()
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        factor *= scale
        result = result @ factor if tall else factor @ result
    return result.to(matrices.dtype)


class MuonAdamW(torch.optim.Optimizer):
    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float,
        momentum: float,
        weight_decay: float,
        embedding_lr_scale: float = 1.0,
    ) -> None:
        super().__init__(params, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})
        self._embedding_lr_scale = embedding_lr_scale

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape, embeddings, others = defaultdict(list), [], []
            for parameter in group["params"]:
                if parameter.grad is None:
                    continue
                if getattr(parameter, "param_group", None) == HIDDEN:
                    by_shape[parameter.shape].append(parameter)
                elif parameter.dim() == 2:
                    embeddings.append(parameter)
                else:
                    others.append(parameter)
            for matrices in by_shape.values():
                self._muon(matrices, group)
            self._adamw(embeddings, self._embedding_lr_scale * group["lr"])
            self._adamw(others, group["lr"])

    def _buffers(self, parameters: list[Any], name: str, scalar: bool = False) -> list[Tensor]:
        for parameter in parameters:
            if name not in self.state[parameter]:
                self.state[parameter][name] = parameter.new_zeros(() if scalar else parameter.shape)
        return [self.state[parameter][name] for parameter in parameters]

    def _muon(self, matrices: list[Any], group: dict[str, Any]) -> None:
        gradients = [matrix.grad for matrix in matrices]
        averages = self._buffers(matrices, "momentum")
        torch._foreach_lerp_(averages, gradients, 1 - group["momentum"])
        nesterov = torch._foreach_lerp(gradients, averages, group["momentum"])
        updates = orthogonalize(torch.stack(nesterov))
        # This scale gives the update the size of AdamW's, so that one rate serves both.
        rate = group["lr"] * 0.2 * max(matrices[0].shape) ** 0.5
        torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_add_(matrices, updates.unbind(), alpha=-rate)

    def _adamw(self, parameters: list[Any], rate: float) -> None:
        adamw(
            parameters,
            [parameter.grad for parameter in parameters],
            self._buffers(parameters, "exp_avg"),
            self._buffers(parameters, "exp_avg_sq"),
            [],
            self._buffers(parameters, "updates", scalar=True),
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.98,
            lr=rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )


@dataclass
class MuonConfig(FairseqDataclass):
    momentum: float = 0.9
    weight_decay: float = field(
        default=0.1, metadata={"help": "applies to the hidden matrices only"}
    )
    embedding_lr_scale: float = field(
        default=1.0, metadata={"help": "the embeddings learn at this many times the rate"}
    )
    lr: list[float] = II("optimization.lr")


@register_optimizer("lowres_muon", dataclass=MuonConfig)
class Muon(FairseqOptimizer):
    def __init__(self, cfg: MuonConfig, params: Iterable[Tensor]) -> None:
        super().__init__(cfg)
        self._optimizer = MuonAdamW(params, **self.optimizer_config)

    @property
    def optimizer_config(self) -> dict[str, float]:
        return {
            "lr": self.cfg.lr[0],
            "momentum": self.cfg.momentum,
            "weight_decay": self.cfg.weight_decay,
            "embedding_lr_scale": self.cfg.embedding_lr_scale,
        }
