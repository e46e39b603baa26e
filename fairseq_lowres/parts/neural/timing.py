"""Timing a few updates of a throw-away model."""

import time
from argparse import Namespace
from itertools import cycle
from typing import NamedTuple

from fairseq import tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer

NEVER = 10**9
WARM_UP_UPDATES = 2
MIN_TIMED_UPDATES, MAX_TIMED_UPDATES = 3, 50


class Pace(NamedTuple):
    update_seconds: float
    validation_seconds: float


def measure_pace(args: Namespace, seconds: float) -> Pace:
    """Spends about `seconds`. Validation is overrated: an untrained model rambles."""
    endless = {"distributed_world_size": 1, "max_update": NEVER}
    cfg = convert_namespace_to_omegaconf(Namespace(**vars(args) | endless))
    task = tasks.setup_task(cfg.task)
    model = task.build_model(cfg.model, from_checkpoint=True)  # as its weights do not matter
    trainer = Trainer(cfg, task, model, task.build_criterion(cfg.criterion))
    batches = cycle(trainer.get_train_iterator(epoch=1).next_epoch_itr())

    def update() -> None:
        trainer.train_step([next(batches) for _ in range(args.update_freq[0])])

    for _ in range(WARM_UP_UPDATES):
        update()
    start, updates = time.monotonic(), 0
    while updates < MIN_TIMED_UPDATES or (
        time.monotonic() - start < seconds and updates < MAX_TIMED_UPDATES
    ):
        update()
        updates += 1
    update_seconds = (time.monotonic() - start) / updates

    task.load_dataset("valid")
    valid = list(trainer.get_valid_iterator("valid").next_epoch_itr(shuffle=False))
    trainer.begin_valid_epoch(1)
    start = time.monotonic()
    trainer.valid_step(valid[len(valid) // 2])
    return Pace(update_seconds, (time.monotonic() - start) * len(valid))
