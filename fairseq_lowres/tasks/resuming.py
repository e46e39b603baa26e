"""What fairseq leaves out of going on with a run that was killed."""

import logging
import shutil
import sys
import zipfile
from pathlib import Path
from typing import Any

from fairseq_lowres.files import replacing

logger = logging.getLogger(__name__)


def early_stopping_state() -> dict[str, Any]:
    """The live record, which fairseq keeps as attributes of a function and does not save."""
    for name in ("__main__", "fairseq_cli.train"):
        if function := getattr(sys.modules.get(name), "should_stop_early", None):
            return vars(function)
    return {}


def repair_checkpoints(folder: Path) -> None:
    """fairseq writes one file safely and copies it to `best` and `last`. Finish a cut-off copy."""
    paths = sorted(folder.glob("checkpoint*.pt"), key=lambda path: path.stat().st_mtime_ns)
    whole = [path for path in paths if zipfile.is_zipfile(path)]
    for path in paths:
        if whole and path not in whole and path.stem in ("checkpoint_best", "checkpoint_last"):
            logger.warning("%s was cut off; restoring it from %s", path, whole[-1].name)
            with replacing(path) as partial:
                shutil.copyfile(whole[-1], partial)
