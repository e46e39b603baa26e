"""Choosing on valid between the single systems and their combinations."""

import logging
import time
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_lowres.systems import open_system
from fairseq_lowres.systems.validation import Validation

logger = logging.getLogger(__name__)

SINGLE = ("rules", "smt", "neural")


class Contest:
    def __init__(self, valid: Validation) -> None:
        self._valid = valid
        self._entries: dict[str, tuple[Path, dict[str, Any]]] = {}
        self._scores: dict[str, tuple[float, float]] = {}

    def enter(self, name: str, folder: Path, parts: list[str], details: dict[str, Any]) -> float:
        """`details` are for the manifest. Returns the seconds that scoring took."""
        start = time.monotonic()
        self._entries[name] = folder, details | {"parts": parts}
        self._scores[name] = self._valid.score(open_system(folder, parts))
        logger.info("%s: valid BLEU %.2f, chrF %.2f", name, *self._scores[name])
        return time.monotonic() - start

    def move_winner(self, stage: Path) -> dict[str, Any]:
        """Returns what its manifest should say."""
        folder, details = self._entries[choose_system(self._scores)]
        logger.info("using %s", " and ".join(details["parts"]))
        for entry in folder.iterdir():
            entry.replace(stage / entry.name)
        valid = {name: {"bleu": bleu, "chrf": chrf} for name, (bleu, chrf) in self._scores.items()}
        return details | {"valid": valid}


def choose_system(scores: dict[str, tuple[float, float]]) -> str:
    """By BLEU plus chrF. A combination must not be below the best single system in either."""

    def total(name: str) -> float:
        return sum(scores[name])

    single = max((name for name in scores if name in SINGLE), key=total)
    allowed = [
        name
        for name in reversed(scores)  # of equals, the fullest combination wins
        if name not in SINGLE and min(np.subtract(scores[name], scores[single])) >= 0
    ]
    return max([*allowed, single], key=total)
