"""Training a network: binarize, plan and fit, resuming if need be."""

import shutil
from pathlib import Path

from fairseq_lowres.errors import UserError
from fairseq_lowres.files import read_json, write_json
from fairseq_lowres.folders import DATA_KIND, OutputFolder
from fairseq_lowres.parts.job import DEFAULT_ARCH, TrainingJob
from fairseq_lowres.parts.neural.fairseq_loop import fit
from fairseq_lowres.parts.neural.mixing import mix_corpus
from fairseq_lowres.parts.neural.pacing import Limits
from fairseq_lowres.parts.neural.planning import make_plan, plugin_options
from fairseq_lowres.parts.neural.progress import LOG_OPTIONS
from fairseq_lowres.parts.neural.transfer import Parent
from fairseq_lowres.preparation.prepare import binarize

LOG_FILE = "train.log"


def open_parent(job: TrainingJob) -> Parent | None:
    parent = Parent(Path(job.settings.parent)) if job.settings.parent else None
    if parent and job.settings.arch not in (DEFAULT_ARCH, parent.arch):
        raise UserError(f"{job.settings.parent} is a {parent.arch}; leave out --arch")
    return parent


def train_network(job: TrainingJob) -> tuple[Path, Path, list[str]]:
    """Returns the binarized corpus, the checkpoint to keep and the options that it was given."""
    settings, folder, parent = job.settings, job.output, open_parent(job)
    data, recorded_plan, log = (folder.work / name for name in ("data", "plan.json", LOG_FILE))
    arch = parent.arch if parent else settings.arch
    binarized = OutputFolder(data, DATA_KIND, {})
    if not binarized.is_finished():
        binarize(mix_corpus(job), binarized)
    # A resumed run keeps its first plan, as the network's sizes are part of it.
    if not recorded_plan.exists():
        # Validation gives no style, so its BLEU would judge a guess at one. Accuracy chooses.
        scores = [] if job.styles is None else ["--valid-beam", "0"]
        overrides = ["--seed", str(settings.seed), *scores, *(parent.shape if parent else ())]
        planned = make_plan(data, arch, [*overrides, *settings.fairseq_options], job.deadline)
        write_json(recorded_plan, planned)
    options, *limits = read_json(recorded_plan)
    arguments = [*plugin_options(data, arch), "--save-dir", str(folder.work / "checkpoints")]
    if parent:
        parent.write_start(data, [*arguments, *options], folder.work / "start.pt")
        arguments += ["--finetune-from-model", str(folder.work / "start.pt")]
    checkpoint = fit([*arguments, *LOG_OPTIONS, *options], log, Limits(job.deadline, *limits))
    shutil.copyfile(log, folder.path / LOG_FILE)
    return data, checkpoint, options
