"""Timing a Python program in a process of its own."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

LOWRES = ("-m", "fairseq_lowres")


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    log: str


def run_python(*arguments: object, output: Path = Path(os.devnull)) -> Run:
    """Through this small script, as a process's peak memory starts at its parent's."""
    command = [sys.executable, __file__, output, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds, cpu_seconds, megabytes = map(float, done.stdout.split())
    return Run(seconds, cpu_seconds, megabytes, done.stderr)


def main() -> None:
    with Path(sys.argv[1]).open("wb") as output:
        start = time.perf_counter()
        status = subprocess.call([sys.executable, *sys.argv[2:]], stdout=output)
        seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    # Linux counts memory in KiB.
    print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
    sys.exit(status)


if __name__ == "__main__":
    main()
