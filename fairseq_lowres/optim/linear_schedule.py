"""`lowres_linear`: warm up, then fall in a straight line to zero at --max-update."""

from dataclasses import dataclass, field

from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer
from fairseq.optim.lr_scheduler import FairseqLRScheduler, register_lr_scheduler
from omegaconf import II

from fairseq_lowres.errors import UserError, exit_on_user_error


@dataclass
class LinearScheduleConfig(FairseqDataclass):
    warmup_updates: int = field(
        default=-1, metadata={"help": "a tenth of --max-update, if not given"}
    )
    max_update: int = II("optimization.max_update")
    lr: list[float] = II("optimization.lr")


@register_lr_scheduler("lowres_linear", dataclass=LinearScheduleConfig)
class LinearSchedule(FairseqLRScheduler):
    @exit_on_user_error()
    def __init__(self, cfg: LinearScheduleConfig, optimizer: FairseqOptimizer) -> None:
        super().__init__(cfg, optimizer)
        if cfg.max_update <= 0:
            raise UserError("--lr-scheduler lowres_linear needs --max-update")
        self._peak, self._total = cfg.lr[0], cfg.max_update
        self._warmup = cfg.warmup_updates if cfg.warmup_updates >= 0 else cfg.max_update // 10
        self.step_update(0)

    def step_update(self, num_updates: int) -> float:
        rising = (num_updates + 1) / (self._warmup + 1)
        falling = (self._total - num_updates) / max(self._total - self._warmup, 1)
        rate = self._peak * max(min(rising, falling), 0.0)
        self.optimizer.set_lr(rate)
        return rate
