"""Time `lowres score` beside `sacrebleu --paired-bs` on BLEU, chrF and TER.

    python tools/benchmarks/scoring.py --lang LANG --ref FILE --source FILE --domain FILE \\
        --train FILE HYP HYP HYP

Both resample 1,000 times. `lowres score` also gives every breakdown, with an interval for each bin.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from statistics import median
from typing import Any, NamedTuple

from tabulate import tabulate

METRICS = {"bleu": "BLEU", "chrf": "chrF2", "ter": "TER"}
FILES = ("ref", "source", "domain", "train")


class Timing(NamedTuple):
    wall: float
    cpu: float
    output: Any


def _cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(module: str, arguments: list[str], repeats: int) -> Timing:
    """Medians over whole processes, start-up included."""
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), _cpu_seconds()
        command = [sys.executable, "-m", module, *arguments]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
        walls.append(time.perf_counter() - wall)
        cpus.append(_cpu_seconds() - cpu)
    return Timing(median(walls), median(cpus), json.loads(done.stdout))


def largest_gaps(theirs: list[dict[str, Any]], ours: list[dict[str, Any]]) -> tuple[float, float]:
    """In the scores, and in half the width of their intervals."""
    scores, margins = [], []
    for expected, found in zip(theirs, ours, strict=True):
        for key, name in METRICS.items():
            low, high = found["intervals"][key]
            scores.append(abs(found[key] - expected[name]["score"]))
            margins.append(abs((high - low) / 2 - expected[name]["ci"]))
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

    paired = [args.ref, "-i", *args.hypotheses, "-m", *METRICS, "--paired-bs", "-f", "json", "-q"]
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
    print(f"{alike.output[0]['sentences']:,} sentences, {len(args.hypotheses)} systems\n")
    print(tabulate(rows, header, "github", floatfmt=".1f"))
    print(
        "\nWith sacrebleu's defaults, scores differ from its own by at most {:.5f}, "
        "and intervals by {:.5f}.".format(*largest_gaps(theirs.output, alike.output))
    )


if __name__ == "__main__":
    main()
