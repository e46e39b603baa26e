"""Reading, checking and averaging checkpoints, and putting one in a model folder."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from fairseq.models import BaseFairseqModel
from omegaconf import OmegaConf

from fairseq_lowres.encoding.codec import Codec, copy_dictionaries
from fairseq_lowres.errors import UserError
from fairseq_lowres.files import write_json
from fairseq_lowres.models.decoding.conversion import convert, narrowed
from fairseq_lowres.models.transformer import SmallTransformer
from fairseq_lowres.parts.interface import PartFolder
from fairseq_lowres.parts.neural.part import SYMBOLS_FILE
from fairseq_lowres.tasks.config import FactoredTranslationConfig
from fairseq_lowres.tasks.factored_translation import FactoredTranslationTask
from fairseq_lowres.tasks.resuming import save_tensors

CHECKPOINT_FILE = "model.pt"
_RECORDED_SETTINGS = ("model", "criterion", "optimizer", "lr_scheduler", "optimization")

Checkpoint = dict[str, Any]


def open_task(folder: Path) -> FactoredTranslationTask:
    """For its dictionaries, codec and decoding, outside any fairseq command."""
    cfg = FactoredTranslationConfig(data=str(folder), max_update=0, patience=0)
    return FactoredTranslationTask.setup_task(cfg)


def read_checkpoint(path: Path, task: FactoredTranslationTask) -> Checkpoint:
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError):
        raise UserError(
            f"{path} is refused: it is damaged, or holds code as well as weights"
        ) from None
    if not isinstance(checkpoint, dict) or "vocabulary" not in checkpoint.get("task_state", {}):
        raise UserError(f"{path} was not trained with --task factored_translation")
    if checkpoint["task_state"]["vocabulary"] != task.vocabulary:
        raise UserError(f"{path} has another vocabulary than {task.folder}; name its own data")
    return checkpoint


def build_model(checkpoint: Checkpoint, task: FactoredTranslationTask) -> BaseFairseqModel:
    settings = checkpoint["cfg"]["model"]
    cfg = OmegaConf.create(settings) if isinstance(settings, dict) else settings
    model = task.build_model(cfg, from_checkpoint=True)
    model.load_state_dict(checkpoint["model"], model_cfg=cfg)
    return model.eval()


def load_model(folder: Path) -> BaseFairseqModel:
    task = open_task(folder)
    return build_model(read_checkpoint(folder / CHECKPOINT_FILE, task), task)


def write_network(
    data: Path, checkpoints: Sequence[Path], folder: PartFolder, rounded: bool = False
) -> dict[str, Any]:
    """Returns what the manifest should say about it. fairseq's commands get the top level.

    Weights that are `rounded` to 16 bits take half the space, and translate as well.
    """
    task = open_task(data)
    checkpoint = average(checkpoints, task, torch.half if rounded else torch.float)
    copy_dictionaries(Codec.load(data), data, folder.model)
    save_tensors(checkpoint, folder.model / CHECKPOINT_FILE)
    source, target = task.source_dictionary, task.target_dictionary
    symbols = {"source": source.symbols, "tags": source.tags, "target": target.symbols}
    write_json(folder.own / SYMBOLS_FILE, symbols)
    if isinstance(model := build_model(checkpoint, task), SmallTransformer):
        convert(model, folder.own)
    cfg = checkpoint["cfg"]
    settings = {part: _plain(cfg[part]) for part in _RECORDED_SETTINGS}
    settings["batch"] = {key: cfg["dataset"][key] for key in ("max_tokens", "batch_size")}
    settings["subword_dropout"] = cfg["task"]["subword_dropout"]
    updates = checkpoint["optimizer_history"][-1]["num_updates"]
    return {"seed": cfg["common"]["seed"], "updates": updates, "settings": settings}


def _plain(config: Any) -> dict[str, Any]:
    """fairseq's older components keep every option of the run, so only their name is recorded."""
    return config if isinstance(config, dict) else {"_name": config._name}


def average(
    paths: Sequence[Path], task: FactoredTranslationTask, precision: torch.dtype = torch.float
) -> Checkpoint:
    """The mean weights, without the optimizer's state."""
    first = read_checkpoint(paths[0], task)
    weights = {name: tensor.double() for name, tensor in first["model"].items()}
    for path in paths[1:]:
        other = read_checkpoint(path, task)["model"]
        if _shapes(other) != _shapes(weights):
            raise UserError(
                f"{path} has another architecture than {paths[0]}; average one run only"
            )
        for name, tensor in other.items():
            weights[name] += tensor
    # Tied weights stay one tensor in the file.
    shared: dict[int, torch.Tensor] = {}
    model = {
        name: shared.setdefault(
            tensor.data_ptr(), narrowed((weights[name] / len(paths)).to(precision).float())
        )
        for name, tensor in first["model"].items()
    }
    kept = {
        key: first[key] for key in ("args", "cfg", "criterion", "optimizer_history", "task_state")
    }
    return kept | {
        "model": model,
        "extra_state": {"train_iterator": first["extra_state"]["train_iterator"]},
    }


def _shapes(weights: dict[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in weights.items()}
