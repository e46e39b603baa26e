"""Importing this package registers the whole plugin, as `--user-dir` does."""

import argparse
import warnings

import torch

import fairseq_lowres.criterions.label_smoothed
import fairseq_lowres.models.recurrent
import fairseq_lowres.models.transformer
import fairseq_lowres.optim.linear_schedule
import fairseq_lowres.optim.muon
import fairseq_lowres.tasks.factored_translation  # noqa: F401

# Checkpoints of fairseq's older architectures hold one. Unlike other classes, it runs no code.
torch.serialization.add_safe_globals([argparse.Namespace])

# fairseq sets these off on every run, and a user can do nothing about them.
warnings.filterwarnings("ignore", category=UserWarning, module=r"hydra\.")
warnings.filterwarnings("ignore", message=r"\s*(The version_base parameter|'config' is validated)")
warnings.filterwarnings("ignore", category=FutureWarning, module=r"fairseq\.")
warnings.filterwarnings("ignore", message=r"'pin_memory' argument is set as true")
