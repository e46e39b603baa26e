"""How many threads to use."""

import os


def usable_cores() -> int:
    """OMP_NUM_THREADS limits our own threads as it does torch's."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit):
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
