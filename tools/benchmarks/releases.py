"""This checkout beside another one, on the same input. Starting up is included.

The two take turns, and each figure is a median. Run each once beforehand, so that it has compiled.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from measuring import LOWRES, run_python
from tabulate import tabulate

ROOT = Path(__file__).parents[2]
TITLES = "Work", "The other, s", "This, s", "Ratio", "The other, MB", "This, MB"

# From the checkout's number, 0 for the other, and an empty folder, to the arguments of `lowres`.
Command = Callable[[int, Path], list[object]]


def compare(args: argparse.Namespace, name: str, command: Command) -> list[object]:
    runs: list[list] = [[], []]
    for _ in range(args.repeats):
        for at, checkout in enumerate((args.other, ROOT)):
            os.environ["PYTHONPATH"] = str(checkout)
            with tempfile.TemporaryDirectory() as folder:
                runs[at].append(run_python("-P", *LOWRES, *command(at, Path(folder))))
    for own in runs:
        print(name, *(line for line in own[-1].log.splitlines() if "BLEU" in line), flush=True)
    theirs, ours = (median(run.seconds for run in own) for own in runs)
    return [name, theirs, ours, theirs / ours, *(round(own[-1].megabytes) for own in runs)]


def translating(args: argparse.Namespace) -> list[list[object]]:
    return [
        compare(
            args, text.name, lambda at, _, text=text: ["translate", args.models[at], "-i", text]
        )
        for text in args.inputs
    ]


def training(args: argparse.Namespace) -> list[list[object]]:
    source, target = args.langs
    command = ["train", "-s", source, "-t", target, "--train", args.train, "--valid", args.valid]
    return [
        compare(args, one, lambda _, out, one=one: [*command, "--system", one, "--out", out])
        for one in args.systems
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, metavar="CHECKOUT")
    parser.add_argument("--repeats", type=int, default=3)
    commands = parser.add_subparsers(required=True)
    translate = commands.add_parser("translate")
    translate.set_defaults(run=translating)
    translate.add_argument("models", type=Path, nargs=2, help="the other's, then this one's")
    translate.add_argument("inputs", type=Path, nargs="+")
    train = commands.add_parser("train")
    train.set_defaults(run=training)
    train.add_argument("langs", nargs=2)
    train.add_argument("train", type=Path)
    train.add_argument("valid", type=Path)
    train.add_argument("--systems", nargs="+", default=["rules", "smt"])
    args = parser.parse_args()
    print(tabulate(args.run(args), TITLES, "pipe", floatfmt=".2f"))


if __name__ == "__main__":
    main()
