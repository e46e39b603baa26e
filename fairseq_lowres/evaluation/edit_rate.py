"""TER's edits: sacrebleu's search for shifts, with rapidfuzz for the distances that it asks for."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from rapidfuzz.distance.Levenshtein import distance
from sacrebleu.metrics import lib_ter


def count_edits(hypothesis: Sequence[str], reference: Sequence[str]) -> int:
    # One character for each word, which rapidfuzz reads fastest.
    codes = {word: chr(code) for code, word in enumerate({*hypothesis, *reference})}
    words: Any = "".join(map(codes.__getitem__, hypothesis))
    wanted: Any = "".join(map(codes.__getitem__, reference))
    measure, shifts, checked = _Distances(wanted), 0, 0
    while True:
        cost = measure.start_round(words)
        gain, shifted, checked = lib_ter._shift(words, wanted, measure, checked)
        if gain <= 0 or checked >= lib_ter._MAX_SHIFT_CANDIDATES:
            return shifts + cost
        words, shifts = shifted, shifts + 1


class _Distances:
    """Stands in for sacrebleu's BeamEditDistance, and leads its search to the same shifts.

    The beam gives the true distance unless a cheapest path leaves it. Where one might, and the
    answer could decide the round, sacrebleu's own code is asked.
    """

    def __init__(self, reference: Any) -> None:
        self._reference = reference

    @cached_property
    def _beam(self) -> lib_ter.BeamEditDistance:
        return lib_ter.BeamEditDistance(self._reference)

    def _fits_beam(self, words: str, cost: int) -> bool:
        """To stray from the diagonal and come back, a path pays twice for each step."""
        strays = (cost + abs(len(words) - len(self._reference))) / 2
        return min(strays + 1, len(self._reference)) < lib_ter._BEAM_WIDTH

    def start_round(self, words: Any) -> int:
        cost = distance(words, self._reference)
        fits = self._fits_beam(words, cost)
        self._words = words
        self._unshifted = (cost, self._trace(words, cost)) if fits else self._beam(words)
        self._to_win = self._unshifted[0] - 1
        return self._unshifted[0]

    def __call__(self, words: Any) -> tuple[int, str]:
        """The search reads the trace of the unshifted words only."""
        if words == self._words:
            return self._unshifted
        cost = distance(words, self._reference)
        if cost <= self._to_win:
            if not self._fits_beam(words, cost):
                cost = self._beam(words)[0]
            self._to_win = min(self._to_win, cost)
        return cost, ""

    def _trace(self, words: str, cost: int) -> str:
        """Backwards, breaking ties as sacrebleu does: substitute, then delete, then insert."""
        wanted, steps = self._reference, []
        while words and wanted:
            if words[-1] == wanted[-1]:
                step, words, wanted = lib_ter._OP_NOP, words[:-1], wanted[:-1]
            elif distance(words[:-1], wanted[:-1]) < cost:
                step, words, wanted = lib_ter._OP_SUB, words[:-1], wanted[:-1]
            elif distance(words[:-1], wanted) < cost:
                step, words = lib_ter._OP_DEL, words[:-1]
            else:
                step, wanted = lib_ter._OP_INS, wanted[:-1]
            cost -= step != lib_ter._OP_NOP
            steps.append(step)
        return lib_ter._OP_DEL * len(words) + lib_ter._OP_INS * len(wanted) + "".join(steps[::-1])
