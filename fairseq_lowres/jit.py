"""Loops compiled by Numba. Machine code is kept on disk, and threads may run it side by side."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit

# Importing fairseq turns on debug logging, and Numba would list every step of compiling.
logging.getLogger("numba").setLevel(logging.INFO)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    # A loop that has to check each divisor for zero cannot be vectorised.
    dispatcher = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # with no folder to write in, every run compiles
        dispatcher.enable_caching()
    return dispatcher
