"""Running fairseq's training loop in this process.

A subprocess would import fairseq a second time, and would train on if we were killed.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from fairseq import checkpoint_utils
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.distributed import utils as distributed
from omegaconf import DictConfig

from fairseq_lowres.systems.neural.options import parse_training_options
from fairseq_lowres.systems.neural.progress import reporting


def fit(arguments: Sequence[str], log: Path) -> Path:
    """Train, or go on training. Returns the checkpoint to keep."""
    cfg = convert_namespace_to_omegaconf(parse_training_options(arguments))
    distributed.call_main(cfg, _train, log=log)
    best, last = (
        Path(cfg.checkpoint.save_dir, f"checkpoint_{name}.pt") for name in ("best", "last")
    )
    return best if best.exists() else last


def _train(cfg: DictConfig, log: Path) -> None:
    """Runs in every worker; importing this module there registers the plugin."""
    from fairseq_cli import train

    # fairseq keeps the best scores on these functions, where an earlier run may have left its own.
    vars(train.should_stop_early).clear()
    vars(checkpoint_utils.save_checkpoint).clear()
    leader = distributed.is_master(cfg.distributed_training)
    follow = cfg.common.log_format == "json"
    with reporting(log, cfg.optimization.max_update, follow) if leader else nullcontext():
        try:
            train.main(cfg)
        except SystemExit as stop:
            if stop.code:  # 0 is the task saying that the run had finished already
                raise
