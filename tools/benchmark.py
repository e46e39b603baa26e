"""Our architectures beside stock fairseq's at the same sizes: benchmark.py BIN [ARCH...].

BIN has no factors. Both models of a pair take the same batches in turn, with Adam, and
decode every sentence to the same length, so that they do the same work although untrained.
"""

import logging
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from itertools import islice
from statistics import median
from typing import Any

from fairseq import tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer
from tabulate import tabulate

from fairseq_lowres.systems.neural.options import parse_training_options

TRAINING_BATCHES = 8
DECODING_BATCHES = 3
DECODED_LENGTH = 22
SHARED = "--optimizer adam --lr 1e-4 --batch-size 64 --label-smoothing 0.1 --num-workers 0"
OURS = "--task factored_translation --criterion lowres_label_smoothed_cross_entropy"
STOCK = "--task translation --criterion label_smoothed_cross_entropy"


def stock_lstm(embedding: int, hidden: int, dropout: float, directions: int = 1) -> str:
    return (
        f"--arch lstm --encoder-layers 2 --decoder-layers 2 --dropout {dropout} "
        f"--encoder-embed-dim {embedding} --decoder-embed-dim {embedding} "
        f"--encoder-hidden-size {hidden // directions} --decoder-hidden-size {hidden} "
        f"--decoder-out-embed-dim {hidden}" + " --encoder-bidirectional" * (directions - 1)
    )


PEERS = {
    "lowres_transformer": "--arch transformer --encoder-layers 3 --decoder-layers 2 "
    "--encoder-embed-dim 192 --encoder-ffn-embed-dim 512 --encoder-attention-heads 4 "
    "--decoder-attention-heads 4 --encoder-normalize-before --decoder-normalize-before "
    "--share-all-embeddings --dropout 0.1",
    "lowres_lstm": stock_lstm(300, 512, 0) + " --decoder-attention False",
    "lowres_lstm_attention": stock_lstm(256, 512, 0.3),
    "lowres_rnn": stock_lstm(500, 500, 0.3),
    "lowres_brnn": stock_lstm(500, 500, 0.3, directions=2),
}


def build_trainer(data: str, options: str) -> Trainer:
    arguments = [data, *SHARED.split(), *options.split()]
    cfg = convert_namespace_to_omegaconf(parse_training_options(arguments))
    task = tasks.setup_task(cfg.task)
    return Trainer(cfg, task, task.build_model(cfg.model), task.build_criterion(cfg.criterion))


def training(trainer: Trainer) -> Callable[[Any], object]:
    return lambda batch: trainer.train_step([batch])


def decoding(trainer: Trainer) -> Callable[[Any], object]:
    models = [trainer.get_model()]
    models[0].prepare_for_inference_(trainer.cfg)
    options = Namespace(beam=5, min_len=DECODED_LENGTH, max_len_b=DECODED_LENGTH)
    generator = trainer.task.build_generator(models, options)
    return lambda batch: trainer.task.inference_step(generator, models, batch)


def race(runners: Sequence[Callable[[Any], object]], batches: list[Any], unit: str) -> list[float]:
    """Each runner's median rate, then their ratio. The first batch only warms them up."""
    rates: list[list[float]] = [[] for _ in runners]
    for batch in batches:
        for run, measured in zip(runners, rates, strict=True):
            start = time.perf_counter()
            run(batch)
            measured.append(batch[unit] / (time.perf_counter() - start))
    ours, stock = (median(measured[1:]) for measured in rates)
    return [ours, stock, ours / stock]


def main(data: str, archs: Sequence[str]) -> None:
    logging.disable(logging.INFO)
    rows = []
    for arch in archs or PEERS:
        pair = [
            build_trainer(data, f"{OURS} --arch {arch}"),
            build_trainer(data, f"{STOCK} {PEERS[arch]}"),
        ]
        epoch = pair[0].get_train_iterator(epoch=1).next_epoch_itr()
        batches = list(islice(epoch, TRAINING_BATCHES + 1))
        trained = race([training(trainer) for trainer in pair], batches, "ntokens")
        decoded = race(
            [decoding(trainer) for trainer in pair], batches[: DECODING_BATCHES + 1], "nsentences"
        )
        rows.append([arch, *trained, *decoded])
    titles = ["", "train tokens/s", "stock", "ratio", "decode sentences/s", "stock", "ratio"]
    print(tabulate(rows, titles, "pipe", floatfmt=["", ".0f", ".0f", ".2f", ".0f", ".0f", ".2f"]))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
