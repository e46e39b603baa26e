"""Training and translation speed of `lowres train`'s systems, on DATA_DIR's train and valid sets.

The input is made of distinct lines, as a repeated one is translated once. The command's rate
includes starting up and loading, and that of Python does not.
"""

import argparse
import tempfile
import time
from pathlib import Path

from growing import grow, write_grown
from measuring import LOWRES, run_python
from tabulate import tabulate

import fairseq_lowres
from fairseq_lowres.corpus.lines import write_lines
from fairseq_lowres.corpus.parallel import Corpus

LINES = {"rules": 50_000}
USUAL_LINES = 2000


def measure(
    system: str, train: list[Path], valid: Corpus, work: Path, more: list[str]
) -> list[object]:
    model, path = work / system, work / "input"
    corpus = "-s", valid.langs[0], "-t", valid.langs[1], "--train", *train, "--valid", *valid.paths
    training = run_python(*LOWRES, "train", *corpus, "--system", system, "--out", model, *more)
    lines = [source for source, _ in grow(valid, LINES.get(system, USUAL_LINES))]
    write_lines(path, lines[:1])
    one = run_python(*LOWRES, "translate", model, "-i", path)
    write_lines(path, lines)
    many = run_python(*LOWRES, "translate", model, "-i", path)
    translator, start = fairseq_lowres.load(model), time.perf_counter()
    translator.translate(lines)
    rates = len(lines) / many.seconds, len(lines) / (time.perf_counter() - start)
    return [
        f"`{system}`",
        training.seconds,
        training.megabytes,
        one.seconds,
        *rates,
        many.megabytes,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("langs", nargs=2, metavar="LANG")
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--systems", nargs="+", default=["rules", "smt"])
    parser.add_argument("--pairs", type=int, help="grow the training set to so many pairs")
    args, more = parser.parse_known_args()
    train, valid = (Corpus.locate([args.data / split], *args.langs) for split in ("train", "valid"))
    with tempfile.TemporaryDirectory() as work:
        paths = write_grown(train, args.pairs, Path(work)) if args.pairs else [*train.paths]
        rows = [measure(system, paths, valid, Path(work), more) for system in args.systems]
    titles = ["System", "Training, s", "Peak MB", "One sentence, s"]
    titles += ["Command, sentences/s", "Python, sentences/s", "Peak MB"]
    print(tabulate(rows, titles, "pipe", floatfmt=["", ".0f", ",.0f", ".2f", *[",.0f"] * 3]))


if __name__ == "__main__":
    main()
