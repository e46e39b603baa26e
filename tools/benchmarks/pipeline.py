"""Time and peak memory of every stage, with DATA_DIR's training set grown to many pairs.

The valid and test sets are DATA_DIR's own. The network's training is cut short.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from growing import write_grown
from measuring import LOWRES, run_python

import fairseq_lowres
from fairseq_lowres.corpus.parallel import Corpus

PLUGIN = "--user-dir", Path(fairseq_lowres.__file__).parent, "--task", "factored_translation"


def stages(args: argparse.Namespace, work: Path) -> Iterator[tuple[str, list[object]]]:
    """Each one's output is kept in `work` under its name."""
    source, target = args.langs
    train = write_grown(Corpus.locate([args.data / "train"], source, target), args.pairs, work)
    langs, data = ["-s", source, "-t", target], work / "bin"
    corpus = [*langs, "--train", *train, "--valid", args.data / "valid"]
    yield "clean", [*LOWRES, "clean", *langs, *train, "--out", work / "cleaned"]
    yield "prepare", [*LOWRES, "prepare", *corpus, "--test", args.data / "test", "--out", data]
    if "neural" in args.systems:
        once = [f"--{what}-interval-updates={args.updates}" for what in ("validate", "save")]
        yield "plan", [*LOWRES, "plan", data, "--", "--max-update", args.updates, *once]
        options = ["--arch", "lowres_transformer", *(work / "plan").read_text().split()]
        options += ["--criterion", "lowres_label_smoothed_cross_entropy", "--save-dir", work]
        yield "fairseq-train", ["-m", "fairseq_cli.train", data, *PLUGIN, *options]
        checkpoint = work / "checkpoint_last.pt"
        yield (
            "fairseq-generate",
            ["-m", "fairseq_cli.generate", data, *PLUGIN, "--path", checkpoint],
        )
        yield "collect", [*LOWRES, "collect", data, work / "fairseq-generate"]
        yield "pack", [*LOWRES, "pack", data, checkpoint, "--out", work / "neural"]
    for system in args.systems:
        if system != "neural":
            yield (
                f"train {system}",
                [*LOWRES, "train", *corpus, "--system", system, "--out", work / system],
            )
        yield (
            f"translate {system}",
            [*LOWRES, "translate", work / system, "-i", args.data / f"test.{source}"],
        )
    outputs = [work / f"translate {system}" for system in args.systems]
    yield "score", [*LOWRES, "score", "--data", data, *outputs]
    yield "report", [*LOWRES, "report", "--data", data, "--out", work / "report.html", *outputs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("langs", nargs=2, metavar="LANG")
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--pairs", type=int, default=270_000)
    parser.add_argument("--updates", type=int, default=300, help="of the network")
    parser.add_argument("--systems", nargs="+", default=["neural", "rules", "smt"])
    args = parser.parse_args()
    print("| Stage | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as work:
        for name, command in stages(args, Path(work)):
            run = run_python(*command, output=Path(work, name))
            print(f"| `{name}` |", *(f"{figure:,.0f} |" for figure in run[:3]), flush=True)


if __name__ == "__main__":
    main()
