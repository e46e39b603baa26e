"""The default `fairseq-train` options for a corpus. `lowres train` and the recipes share them."""

import logging
import math
import time
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from fairseq import tasks
from fairseq.data import LanguagePairDataset
from fairseq.dataclass.utils import convert_namespace_to_omegaconf

from fairseq_lowres.datasets.splicing import FRAGMENTS_FILE
from fairseq_lowres.optim.hardware import has_fast_float16, has_usable_gpu
from fairseq_lowres.parts.job import DEFAULT_ARCH
from fairseq_lowres.parts.neural.options import as_flags, parse_training_options
from fairseq_lowres.parts.neural.sizing import BATCH_TOKENS_RANGE, Settings, choose_sizes
from fairseq_lowres.parts.neural.timing import NEVER, Pace, measure_pace
from fairseq_lowres.tasks.validation import SCORES

logger = logging.getLogger(__name__)

# An epoch is the corpus and the pairs that are spliced from it.
EPOCHS = 8
EPOCHS_IF_TIME_ALLOWS = 60  # or if there is a GPU
# Target tokens. A smaller corpus is doubled by splicing, and a larger one gets this much more.
MAX_SPLICED_TOKENS = 500_000
MIN_UPDATES = 300
# At the full rate, noise soon drowns the embeddings that were drawn from the fragments.
EMBEDDING_LR_SCALE = 0.25
# A long run validates more often, to see when it gains no more.
VALIDATIONS, MOST_VALIDATIONS, EPOCHS_PER_VALIDATION = 4, 12, 4
MAX_UPDATES_BETWEEN_VALIDATIONS = 2000
MIN_UPDATES_BETWEEN_SAVES = 100
# Shares of a time budget.
TIMING_SHARE = 0.01
VALIDATION_SHARE = 0.1
SAFETY_SHARE = 0.1

CRITERION = "lowres_label_smoothed_cross_entropy"
_DEFAULTS: Settings = {
    "optimizer": "lowres_muon",
    "lr-scheduler": "lowres_linear",
    "lr": 6e-3,
    "clip-norm": 1.0,
    "label-smoothing": 0.1,
    "max-tokens": 1024,
    "max-tokens-valid": 4096,
    "num-workers": 0,
    "data-buffer-size": 0,
    "no-epoch-checkpoints": True,
    "keep-interval-updates": 1,
    "validate-interval": NEVER,
    "fp16-no-flatten-grads": True,
    # fairseq would take every GPU, and a network this small cannot keep even one busy.
    "distributed-world-size": 1,
    "split-batches": True,
    # fairseq's other way, a broadcast, is refused by torch's safe loader.
    "load-checkpoint-on-all-dp-ranks": True,
}


def plugin_options(data: Path, arch: str) -> list[str]:
    return [
        str(data),
        *as_flags({"task": "factored_translation", "arch": arch, "criterion": CRITERION}),
    ]


class Plan(NamedTuple):
    options: list[str]  # what follows `plugin_options`
    # For a run that corrects its length as it goes.
    most_updates: int
    stops_early: bool


def make_plan(
    data: Path, arch: str, overrides: Sequence[str], deadline: float | None = None
) -> Plan:
    """Its options end in the `overrides`. `deadline` is a monotonic time."""
    planner = _Planner(data, arch, overrides, deadline)
    planner.choose_basics()
    args = planner.parse()
    length_is_given = bool(args.max_update or args.max_epoch or args.patience > 0)
    if arch == DEFAULT_ARCH and not length_is_given:
        planner.choose_sizes()
    updates, most = planner.choose_length()
    # The last --max-update counts, and a time budget may have lowered the user's.
    last = ["--max-update", str(updates)] if args.max_update else []
    return Plan([*as_flags(planner.settings), *overrides, *last], most, not length_is_given)


class _Planner:
    def __init__(
        self, data: Path, arch: str, overrides: Sequence[str], deadline: float | None
    ) -> None:
        self._data, self._arch, self._overrides, self._deadline = data, arch, overrides, deadline
        self.settings: Settings = {**_DEFAULTS, "best-checkpoint-metric": "chrf"}
        self._paces: dict[str, Pace] = {}
        self._on_gpu, self._corpus_tokens = False, 0

    def parse(self, more: Settings | None = None) -> Namespace:
        flags = as_flags(self.settings | (more or {}))
        plugin = plugin_options(self._data, self._arch)
        return parse_training_options([*plugin, *flags, *self._overrides])

    def choose_basics(self) -> None:
        args, settings = self.parse(), self.settings
        self._corpus_tokens = tokens = int(_training_set(args)[1].tgt_sizes.sum())
        if (self._data / FRAGMENTS_FILE).exists() and args.train_subset == "train":
            settings["splice-ratio"] = round(min(MAX_SPLICED_TOKENS / tokens, 1), 2)
            if self._arch == DEFAULT_ARCH and args.optimizer == _DEFAULTS["optimizer"]:
                settings["embedding-lr-scale"] = EMBEDDING_LR_SCALE
        if not args.valid_beam:
            # The loss is lowest halfway through a long run, before the best translations.
            settings["best-checkpoint-metric"] = (
                "accuracy" if args.criterion == CRITERION else "loss"
            )
        if self.parse().best_checkpoint_metric in (*SCORES, "accuracy"):
            settings["maximize-best-checkpoint-metric"] = True
        if torch.cuda.is_available() and not args.cpu:
            self._on_gpu = has_usable_gpu()
            if not self._on_gpu:
                settings["cpu"] = True
            elif has_fast_float16() and not (args.amp or args.bf16):
                settings["fp16"] = True

    def choose_sizes(self) -> None:
        # A GPU takes as long for a small batch as for a large one, so it is timed on large ones.
        batch: Settings = {"max-tokens": BATCH_TOKENS_RANGE[self._on_gpu]}
        args = self.parse(batch)
        per_epoch = _updates_per_epoch(args)

        def epochs_of(shape: Settings) -> float:
            if not self._deadline:
                return math.inf if self._on_gpu else EPOCHS
            return self._seconds_left / self._pace(batch | shape).update_seconds / per_epoch

        # A user who sets some of the sizes has the architecture's own in mind for the rest.
        sized = any(word.startswith(("--encoder-", "--decoder-")) for word in self._overrides)
        epoch_tokens = round(self._corpus_tokens * (1 + args.splice_ratio))
        chosen = choose_sizes(
            0 if sized else self._corpus_tokens, epoch_tokens, self._most_epochs, epochs_of
        )
        if args.criterion != CRITERION:
            chosen.pop("rdrop", None)
        self.settings |= chosen

    def choose_length(self) -> tuple[int, int]:
        """Returns the updates that are planned, and the most that are wanted if there is time."""
        args = self.parse()
        per_epoch = _updates_per_epoch(args)
        usual = max(self._most_epochs * per_epoch, MIN_UPDATES)
        updates = most = args.max_update or args.max_epoch * per_epoch or usual
        affordable = MOST_VALIDATIONS
        if self._deadline:
            update_seconds, validation_seconds = self._pace({})
            left = self._seconds_left
            affordable = min(max(int(VALIDATION_SHARE * left / validation_seconds), 1), affordable)
            training = (1 - SAFETY_SHARE) * left - min(affordable * validation_seconds, left / 2)
            updates = min(updates, max(int(training / update_seconds), 1))
            logger.info("%.2f s an update: planning %d updates", update_seconds, updates)
            # For a run that does not correct its length, on a machine that has slowed down.
            self.settings["stop-time-hours"] = round(
                max(left - validation_seconds, left / 2) / 3600, 6
            )
        epochs = 0 if args.max_update or args.max_epoch else updates // per_epoch
        wanted = max(epochs // EPOCHS_PER_VALIDATION, VALIDATIONS)
        interval = math.ceil(updates / min(wanted, affordable))
        if not self._deadline:
            interval = min(interval, MAX_UPDATES_BETWEEN_VALIDATIONS)
        self.settings |= {
            "max-update": updates,
            "validate-interval-updates": interval,
            "save-interval-updates": interval,
            "save-interval": math.ceil(MIN_UPDATES_BETWEEN_SAVES / per_epoch),
        }
        return updates, most

    @property
    def _most_epochs(self) -> int:
        return EPOCHS_IF_TIME_ALLOWS if self._deadline or self._on_gpu else EPOCHS

    @property
    def _seconds_left(self) -> float:
        return max((self._deadline or math.inf) - time.monotonic(), 1.0)

    def _pace(self, more: Settings) -> Pace:
        if (key := repr(self.settings | more)) not in self._paces:
            self._paces[key] = measure_pace(self.parse(more), TIMING_SHARE * self._seconds_left)
        return self._paces[key]


def _training_set(args: Namespace) -> tuple[tasks.FairseqTask, LanguagePairDataset]:
    task = tasks.setup_task(convert_namespace_to_omegaconf(args).task)
    task.load_dataset(args.train_subset)
    return task, task.dataset(args.train_subset)


def _updates_per_epoch(args: Namespace) -> int:
    task, dataset = _training_set(args)
    batches = task.get_batch_iterator(
        dataset,
        max_tokens=args.max_tokens,
        max_sentences=args.batch_size,
        max_positions=(args.max_tokens, args.max_tokens),
        ignore_invalid_inputs=True,
    )
    return max(math.ceil(len(batches) / args.update_freq[0]), 1)
