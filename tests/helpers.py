"""Running the commands in this process, which saves importing fairseq each time."""

import importlib
import io
import os
import random
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from fairseq_lowres.cli import main

ROOT = Path(__file__).parents[1]
PLUGIN = ["--user-dir", ROOT / "fairseq_lowres", "--task", "factored_translation"]
CRITERION = "lowres_label_smoothed_cross_entropy"
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1", "LOWRES_SETUP": "no"}

_TINY_TRANSFORMER = (
    "--encoder-layers 1 --decoder-layers 1 --encoder-ffn-embed-dim 96 --encoder-attention-heads 4"
)
_TINY_RNN = "--encoder-hidden-size 48"
ARCHS = [
    "lowres_transformer",
    "lowres_transformer_base",
    "lowres_lstm",
    "lowres_lstm_attention",
    "lowres_rnn",
    "lowres_brnn",
]


def tiny(arch="lowres_transformer"):
    sizes = _TINY_TRANSFORMER if "transformer" in arch else _TINY_RNN
    return f"{sizes} --encoder-embed-dim 48 --dropout 0 --max-tokens 256 --lr 0.01".split()


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return self.out.split("\n")[:-1]


def _capture(function, stdin=b""):
    out, err, status = io.StringIO(), io.StringIO(), 0
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
    ):
        try:
            function()
        except SystemExit as stop:
            status = stop.code
    return Result(status, out.getvalue(), err.getvalue())


def lowres(*arguments, stdin="", status=0):
    result = _capture(lambda: main(list(map(str, arguments))), stdin.encode())
    assert result.status == status, result.err
    return result


def refusal(*arguments, stdin=""):
    """The one line that a user's mistake gets."""
    result = lowres(*arguments, stdin=stdin, status=2)
    (message,) = result.err.splitlines()
    return message


def fairseq(command, *arguments, status=0):
    import fairseq_lowres.tasks  # noqa: F401

    module = importlib.import_module(f"fairseq_cli.{command}")
    if command == "train":  # as a new process would have them
        vars(module.should_stop_early).clear()
        vars(module.checkpoint_utils.save_checkpoint).clear()
    with patch("sys.argv", [command, *map(str, [*PLUGIN, *arguments])]):
        result = _capture(module.cli_main)
    assert result.status == status, result.err
    return result


def fairseq_train(data, save_dir, *options, arch="lowres_transformer", status=0):
    defaults = f"--arch {arch} --criterion {CRITERION} --optimizer lowres_muon --log-format json"
    sizes = tiny(arch) if arch in ARCHS else []
    sizes += ["--num-workers", 0]
    return fairseq(
        "train", data, *defaults.split(), *sizes, "--save-dir", save_dir, *options, status=status
    )


def detokenized(output):
    """The D- lines of fairseq-generate or fairseq-interactive, in source order."""
    found = re.findall(r"^D-(\d+)\t[^\t]*\t(.*)$", output, re.MULTILINE)
    return [text for _, text in sorted((int(index), text) for index, text in found)]


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


def read(path):
    return path.read_bytes().decode().split("\n")[:-1]


def write_corpus(prefix, pairs, langs=("kn", "tcy")):
    for lang, lines in zip(langs, zip(*pairs, strict=True), strict=True):
        write(Path(f"{prefix}.{lang}"), lines)
    return prefix


def babble(count, seed=0, words=60):
    chance = random.Random(seed)
    names, weights = [f"w{n}" for n in range(words)], [1 / (n + 1) ** 1.5 for n in range(words)]
    return [chance.choices(names, weights, k=chance.randint(1, 8)) for _ in range(count)]


def babbled_pairs(count, seed=0):
    spelling = str.maketrans("w0123456789", "waeioubdgkm")
    sources = (" ".join(words).translate(spelling) for words in babble(count, seed))
    return [(line, line.replace("w", "sh")) for line in sources]


def write_sample(folder, source="kn", target="tcy"):
    subprocess.run(
        [sys.executable, ROOT / "recipes/samples/generate.py", source, target, folder], check=True
    )
    return folder


def corpus_options(folder, splits=("train", "valid", "test")):
    return [
        "-s",
        "kn",
        "-t",
        "tcy",
        *(word for split in splits for word in (f"--{split}", folder / split)),
    ]


def strip_tags(line):
    return " ".join(word.rpartition("|")[2] for word in line.split())


def load_checkpoint(path):
    import torch

    return torch.load(path, weights_only=True)
