"""Time `lowres score` beside `sacrebleu --paired-bs` on BLEU, chrF and TER.

    python tools/benchmarks/scoring.py --lang LANG --ref FILE --source FILE --domain FILE \\
        --train FILE HYP HYP HYP

Both resample 1,000 times. `lowres score` also gives every breakdown, with an interval for each bin.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measuring import run_python
from tabulate import tabulate

METRICS = ("bleu", "chrf", "ter")
FILES = ("ref", "source", "domain", "train")


class Timing(NamedTuple):
    wall: float
    cpu: float
    output: str


def measure(module: str, arguments: list[str], repeats: int) -> Timing:
    """Medians over whole processes, start-up included."""
    with tempfile.TemporaryDirectory() as work:
        output = Path(work, "output")
        runs = [run_python("-m", module, *arguments, output=output) for _ in range(repeats)]
        wall, cpu = median(run.seconds for run in runs), median(run.cpu_seconds for run in runs)
        return Timing(wall, cpu, output.read_text("utf-8"))


def largest_gaps(their_table: str, our_json: str) -> tuple[float, float]:
    """In the scores, and in half the width of their intervals."""
    theirs = re.findall(r"([\d.]+) \([\d.]+ ± ([\d.]+)\)", their_table)
    ours = [(own[key], *own["intervals"][key]) for own in json.loads(our_json) for key in METRICS]
    scores, margins = [], []
    for (expected, margin), (found, low, high) in zip(theirs, ours, strict=True):
        scores.append(abs(found - float(expected)))
        margins.append(abs((high - low) / 2 - float(margin)))
    return max(scores), max(margins)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("hypotheses", nargs="+", metavar="HYP")
    for name in ("lang", *FILES):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()

    paired = [args.ref, "-i", *args.hypotheses, "-m", *METRICS, "--paired-bs", "--quiet"]
    paired += ["--format", "text", "--width", "5"]  # its JSON fails on NumPy 2's numbers
    score = ["score", *args.hypotheses, "--metrics", ",".join(METRICS), "--json"]
    score += [f"--{name}={getattr(args, name)}" for name in ("lang", *FILES)]
    theirs = measure("sacrebleu", paired, args.repeats)
    alike = measure("fairseq_lowres", [*score, "--sacrebleu-defaults"], args.repeats)
    timings = {
        "`sacrebleu --paired-bs`": theirs,
        "`lowres score --sacrebleu-defaults`": alike,
        "`lowres score`": measure("fairseq_lowres", score, args.repeats),
    }
    rows = [
        [name, own.wall, own.cpu, theirs.wall / own.wall, theirs.cpu / own.cpu]
        for name, own in timings.items()
    ]
    header = ["Command", "Wall, s", "CPU, s", "Times as fast", "By CPU time"]
    sentences = json.loads(alike.output)[0]["sentences"]
    print(f"{sentences:,} sentences, {len(args.hypotheses)} systems\n")
    print(tabulate(rows, header, "github", floatfmt=".1f"))
    print(
        "\nWith sacrebleu's defaults, scores differ from its own by at most {:.5f}, "
        "and intervals by {:.5f}.".format(*largest_gaps(theirs.output, alike.output))
    )


if __name__ == "__main__":
    main()
