"""Bars that show how far a long step has come, and the time that is left."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

Item = TypeVar("Item")

# A step that ends sooner shows nothing.
DELAY_SECONDS = 1.0
_SHAPE = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"
_UNKNOWN_LENGTH = "{desc}: {n:,.0f} lines in {elapsed}"


def is_watched() -> bool:
    """Whether a terminal follows the program's log, as it does for the `lowres` command."""
    wanted = logging.getLogger("fairseq_lowres").isEnabledFor(logging.INFO)
    return wanted and bool(sys.stderr) and sys.stderr.isatty()


def _bar(title: str, total: float | None) -> "tqdm | None":
    # Other threads work beside the main one, or for a server's clients.
    if not (is_watched() and threading.current_thread() is threading.main_thread()):
        return None
    from tqdm import tqdm

    shape = _UNKNOWN_LENGTH if total is None else _SHAPE
    return tqdm(desc=title, total=total, leave=False, delay=DELAY_SECONDS, bar_format=shape)


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Callable[[float], object]]:
    """Yields what to call with each amount that is done. An amount of 0 clears the line."""
    if (bar := _bar(title, total)) is None:
        yield lambda _: None
    else:
        with bar:
            yield lambda done: bar.update(done) if done else bar.clear()


def tracked(items: Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
    """`total` is for items that have no length."""
    bar = _bar(title, len(items) if total is None else total)  # type: ignore[arg-type]
    if bar is not None:
        bar.iterable = items
    return iter(items if bar is None else bar)
