"""Timing a few updates of a throw-away model."""

import time
from argparse import Namespace
from itertools import cycle, islice
from typing import NamedTuple

from fairseq import tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer

NEVER = 10**9
MIN_TIMED_UPDATES, MAX_TIMED_UPDATES = 3, 20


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

    # Kernels are compiled for each new shape, which at first doubles the time of an update.
    # So the same batches are run twice, and timed the second time.
    start = time.monotonic()
    updates: list[list[object]] = []
    while len(updates) < MIN_TIMED_UPDATES or (
        time.monotonic() - start < seconds / 2 and len(updates) < MAX_TIMED_UPDATES
    ):
        updates.append(list(islice(batches, args.update_freq[0])))
        trainer.train_step(updates[-1])
    start = time.monotonic()
    for update in updates:
        trainer.train_step(update)
    update_seconds = (time.monotonic() - start) / len(updates)

    task.load_dataset("valid")
    valid = list(trainer.get_valid_iterator("valid").next_epoch_itr(shuffle=False))
    trainer.begin_valid_epoch(1)
    start = time.monotonic()
    trainer.valid_step(valid[len(valid) // 2])
    return Pace(update_seconds, (time.monotonic() - start) * len(valid))
