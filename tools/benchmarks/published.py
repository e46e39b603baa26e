"""The default system and `smt` on public test sets, beside the scores that others published.

DATA has a folder for each pair, with train.*, test.* and, where there is one, valid.*.
Finished models are kept in OUT, so a second run goes on where the first stopped.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

import fairseq_lowres
from fairseq_lowres.corpus.lines import read_lines, write_lines
from fairseq_lowres.evaluation.scoring import Scorer


class Benchmark(NamedTuple):
    published: str = ""
    folder: str = ""  # if it is not named as the pair is
    more: str = ""  # other data, with paths under DATA
    moses: bool = False


BENCHMARKS = {
    "en-de": Benchmark("BLEU 41.0", moses=True),
    "de-hsb": Benchmark("BLEU about 46"),
    "de-dsb": Benchmark(more="--related de-hsb {0}/de-hsb/train --monolingual {0}/de-dsb/mono.dsb"),
    "chr-en": Benchmark("BLEU 15.8"),
    "en-chr": Benchmark("BLEU 12.7", "chr-en"),
    "en-yor": Benchmark("11.9 / 35.9"),
    "en-hau": Benchmark("15.0 / 44.0"),
    "es-hch": Benchmark("chrF 30.4"),
    "es-shp": Benchmark("chrF 32.9"),
    "hi-xnr": Benchmark(),
    "ks-en": Benchmark(),
    "kn-tcy": Benchmark("22.0 / 35.3"),
    "hi-doi": Benchmark(),
}


def measure(pair: str, system: str, args: argparse.Namespace) -> str:
    benchmark, (source, target) = BENCHMARKS[pair], pair.split("-")
    folder, model = args.data / (benchmark.folder or pair), args.out / f"{pair}-{system}"
    command = ["train", "-s", source, "-t", target, "--system", system, "--out", str(model)]
    for split in ("train", "valid", "test"):
        if (folder / f"{split}.{source}").exists():
            command += [f"--{split}", str(folder / split)]
    command += [word.format(args.data) for word in benchmark.more.split()]
    command += ["--minutes", str(args.minutes)] if args.minutes else []
    with model.with_suffix(".log").open("a") as log:
        run = [sys.executable, "-m", "fairseq_lowres", *command]
        subprocess.run(run, stdout=log, stderr=log, check=True)
    output = fairseq_lowres.load(model, cpu=True).translate(read_lines(folder / f"test.{source}"))
    write_lines(model.with_suffix(".txt"), output)
    scorer = Scorer(
        target, ("bleu", "chrf"), True, moses=benchmark.moses, lowercase=benchmark.moses
    )
    found = scorer.score(output, read_lines(folder / f"test.{target}"))
    scores = f"{found['bleu']:.1f} / {found['chrf']:.1f}"
    print(pair, system, scores, file=sys.stderr)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--out", type=Path, default=Path("runs/published"))
    parser.add_argument("--pairs", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--systems", nargs="+", default=["smt", "best"])
    parser.add_argument("--minutes", type=float, help="for each model")
    parser.add_argument("--jobs", type=int, default=1, help="models that train at the same time")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        cells = {
            pair: [pool.submit(measure, pair, system, args) for system in args.systems]
            for pair in args.pairs
        }
    rows = [
        [pair, *(cell.result() for cell in own), BENCHMARKS[pair].published]
        for pair, own in cells.items()
    ]
    print(tabulate(rows, ["Pair", *args.systems, "Published"], "pipe", disable_numparse=True))


if __name__ == "__main__":
    main()
