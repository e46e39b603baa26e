"""`lowres train --system neural`: prepare, plan, fit and pack, resuming if need be."""

import logging
import shutil
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.errors import UserError
from fairseq_lowres.files import read_json, write_json
from fairseq_lowres.folders import MODEL_KIND, OutputFolder
from fairseq_lowres.preparation.prepare import prepare
from fairseq_lowres.preparation.settings import DataSettings, describe_request

logger = logging.getLogger(__name__)

LOG_FILE = "train.log"


@dataclass(frozen=True)
class TrainingSettings:
    arch: str
    seed: int
    minutes: float | None
    fairseq_options: tuple[str, ...]


def train(
    corpora: dict[str, Corpus],
    data_settings: DataSettings,
    settings: TrainingSettings,
    out: Path,
) -> None:
    deadline = time.monotonic() + 60 * settings.minutes if settings.minutes else None
    if any(option.startswith(("--save-dir", "--no-save")) for option in settings.fairseq_options):
        raise UserError(
            "`lowres train` keeps the checkpoints under --out; leave out --save-dir and --no-save"
        )
    folder = OutputFolder(
        out, MODEL_KIND, describe_request(corpora, data_settings) | asdict(settings)
    )
    if folder.is_finished():
        return
    with folder.building() as stage:
        data, recorded_plan, log = (folder.work / name for name in ("data", "plan.json", LOG_FILE))
        prepare(corpora, data_settings, data)

        from fairseq_lowres.systems.neural.fitting import fit
        from fairseq_lowres.systems.neural.packing import write_model
        from fairseq_lowres.systems.neural.planning import plan, plugin_options
        from fairseq_lowres.systems.neural.progress import LOG_OPTIONS

        saving = ["--save-dir", str(folder.work / "checkpoints")]
        # A resumed run keeps its first plan: the rate anneals towards that number of updates.
        if not recorded_plan.exists():
            overrides = ["--seed", str(settings.seed), *settings.fairseq_options]
            write_json(recorded_plan, plan(data, settings.arch, overrides, deadline))
        options = read_json(recorded_plan)
        checkpoint = fit(
            [*plugin_options(data, settings.arch), *saving, *LOG_OPTIONS, *options], log
        )
        details = write_model(data, [checkpoint], stage)
        shutil.copyfile(log, out / LOG_FILE)
        folder.finish(stage, **details, plan=options)
    logger.info("wrote %s", out)
