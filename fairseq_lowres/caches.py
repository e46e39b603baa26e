"""Caches of work on words: large for a corpus, which is in memory anyway; small for a stream."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar
from weakref import WeakSet

Result = TypeVar("Result")

MAX_WORDS = 2**18
MAX_STREAMED_WORDS = 2**15

_caches: WeakSet[Any] = WeakSet()


def word_cache(function: Callable[..., Result]) -> Callable[..., Result]:
    cached = lru_cache(MAX_WORDS)(function)
    _caches.add(cached)
    return cached


def trim_word_caches() -> None:
    for cached in list(_caches):
        if cached.cache_info().currsize > MAX_STREAMED_WORDS:
            cached.cache_clear()
