"""Timing a Python program in a process of its own."""

import os
import subprocess
import sys
import tempfile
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
    with output.open("wb") as out, tempfile.TemporaryFile("w+", encoding="utf-8") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=out, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        errors.seek(0)
        log = errors.read()
    if status:
        raise SystemExit(log)
    # Linux counts memory in KiB.
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, log)
