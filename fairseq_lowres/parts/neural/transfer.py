"""Starting a network from the weights of another of our models, whose pieces may differ."""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from fairseq_lowres.errors import UserError
from fairseq_lowres.folders import MODEL_KIND, read_manifest, verify_files
from fairseq_lowres.models.base import EncoderDecoder
from fairseq_lowres.parts.neural.checkpoints import (
    CHECKPOINT_FILE,
    Checkpoint,
    open_task,
    read_checkpoint,
)
from fairseq_lowres.parts.neural.options import as_flags, parse_training_options
from fairseq_lowres.tasks.resuming import save_tensors

logger = logging.getLogger(__name__)

# The tables with a row for each piece, and whether those are the source's pieces.
_TABLES = {
    "encoder.embedding.words.weight": True,
    "decoder.embedding.weight": False,
    "decoder.output.weight": False,
    "decoder.output.bias": False,
}
# These suit a corpus, and change no weight's meaning.
_NOT_INHERITED = ("dropout", "teacher_forcing_ratio", "no_cpu_bfloat16", "share_all_embeddings")


class Parent:
    def __init__(self, folder: Path) -> None:
        verify_files(folder, read_manifest(folder, MODEL_KIND))
        if not (folder / CHECKPOINT_FILE).exists():
            raise UserError(f"{folder} has no network to go on from; train it with --system neural")
        self._folder, self._task = folder, open_task(folder)
        self._checkpoint: Checkpoint = read_checkpoint(folder / CHECKPOINT_FILE, self._task)
        if not isinstance(self._checkpoint["cfg"]["model"], dict) or not self.arch.startswith(
            "lowres_"
        ):
            raise UserError(f"--from needs one of our own architectures, and {folder} has another")

    @property
    def arch(self) -> str:
        return self._checkpoint["cfg"]["model"]["_name"]

    @property
    def shape(self) -> list[str]:
        """The options that build a network like it."""
        return as_flags(
            {
                name.replace("_", "-"): value
                for name, value in self._checkpoint["cfg"]["model"].items()
                if value and name != "_name" and not name.endswith(_NOT_INHERITED)
            }
        )

    def write_start(self, data: Path, arguments: Sequence[str], path: Path) -> None:
        """A checkpoint for `--finetune-from-model`, in the vocabulary of the binarized `data`."""
        task, args = open_task(data), parse_training_options(arguments)
        torch.manual_seed(args.seed)
        model: EncoderDecoder = task.build_model(args, from_checkpoint=True)
        inherited = self._checkpoint["model"]
        for name, weights in model.state_dict().items():
            if ".embedding.factors." in name or ".embedding.projection." in name:
                continue  # a tag of one corpus means nothing in another
            own = inherited.get(name)
            rows = int(name in _TABLES)
            if own is None or own.shape[rows:] != weights.shape[rows:]:
                raise UserError(f"the network must keep the sizes of {self._folder}; set none")
            if rows:
                old, new = (
                    (one.src_dict if _TABLES[name] else one.tgt_dict).symbols
                    for one in (self._task, task)
                )
                copy_rows(own, old, weights, new)
            else:
                weights.copy_(own)
        shared = set(task.tgt_dict.symbols) & set(self._task.tgt_dict.symbols)
        logger.info("%s has %d of %d pieces", self._folder, len(shared), len(task.tgt_dict))
        start = {"model": model.state_dict(), "task_state": task.state_dict()}
        save_tensors(self._checkpoint | start, path)


def copy_rows(old_rows: Tensor, old: Sequence[str], rows: Tensor, new: Sequence[str]) -> None:
    """A piece gets the mean row of the old pieces that spell it. Any other keeps its own."""
    places = {piece: at for at, piece in enumerate(old)}
    for at, piece in enumerate(new):
        parts = []
        while piece:
            size = next((size for size in range(len(piece), 0, -1) if piece[:size] in places), 0)
            if not size:
                break
            parts.append(places[piece[:size]])
            piece = piece[size:]
        else:
            rows[at] = old_rows[parts].float().mean(0)
