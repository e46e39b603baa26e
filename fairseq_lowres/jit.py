"""Loops compiled by Numba. Machine code is kept on disk, and threads may run it side by side.

A loop that translating needs does without NumPy's reductions, such as `sum`. Loading one of those
makes Numba import SciPy, which is a fifth of the time that one sentence takes from a cold start.
"""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from fairseq_lowres.progress import is_watched

logger = logging.getLogger(__name__)
# Importing fairseq turns on debug logging, and Numba would list every step of compiling.
logging.getLogger("numba").setLevel(logging.INFO)


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first set up its whole compiler, which takes longer than all else here."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _CompilingNotice(event.Listener):
    def __init__(self) -> None:
        self._loops = 0

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith(__package__):
            if not self._loops:
                logger.info("compiling for this machine, which takes up to a minute the first time")
            self._loops += 1
            if is_watched():  # the next line or bar is written over this
                print(f"loop {self._loops}", end="\r", file=sys.stderr, flush=True)

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompilingNotice())


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    # A loop that has to check each divisor for zero cannot be vectorised.
    dispatcher = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # with no folder to write in, every run compiles
        dispatcher._cache = _Cache(function)
    return dispatcher
