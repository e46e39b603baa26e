"""How the process uses the machine's cores and memory."""

import atexit
import ctypes
import gc
import os
import platform
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fairseq_lowres.progress import tracked

Item = TypeVar("Item")
Result = TypeVar("Result")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def usable_cores() -> int:
    """OMP_NUM_THREADS limits our own threads as it does torch's."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit):
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_cores(
    work: Callable[[Item], Result], items: Iterable[Item], title: str = ""
) -> list[Result]:
    """For work in NumPy or Numba, during which Python lets other threads run."""
    items = list(items)
    with ThreadPoolExecutor(usable_cores()) as pool:
        results = (pool.map if min(usable_cores(), len(items)) > 1 else map)(work, items)
        return list(tracked(results, title, len(items)) if title else results)


def both(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    """Side by side, if there are cores for that."""
    if usable_cores() < 2:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()


def keep_freed_memory() -> None:
    """glibc hands activations back to the system after each step, to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        mallopt(_M_MMAP_THRESHOLD, 2**25)


def release_freed_memory() -> None:
    """Between the stages of training, whose arrays are of other sizes than the gaps left behind."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def collect_garbage_seldom() -> None:
    """Imports and corpora make many lasting objects, which Python would search again and again."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
