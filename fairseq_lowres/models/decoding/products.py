"""Matrix products of a few rows by weights that are packed once.

BLAS would pack the weights again for every product, which at these sizes takes a fifth of its time.
"""

from typing import NamedTuple

import numpy as np

from fairseq_lowres.jit import vectorized
from fairseq_lowres.models.decoding.lanes import WIDE, add_product, aligned, load, spread, store
from fairseq_lowres.models.decoding.network import Floats

_ROWS_IN_CACHE = 240


class Linear(NamedTuple):
    """Its product has whole panels of columns, and it reads only as many as it has inputs."""

    panels: Floats  # (panels, the inputs and then the bias, WIDE)

    @property
    def columns(self) -> int:
        return len(self.panels) * WIDE

    @classmethod
    def pack(cls, weight: Floats, bias: Floats, filling: float = 0) -> "Linear":
        """`filling` is the value of the columns that complete the last panel."""
        rows = np.pad(np.column_stack([weight, bias]), [(0, -len(weight) % WIDE), (0, 0)])
        rows[len(weight) :, -1] = filling
        panels = aligned(len(rows) // WIDE, rows.shape[1], WIDE)
        panels[:] = rows.reshape(len(panels), WIDE, -1).swapaxes(1, 2)
        return cls(panels)


@vectorized
def apply_into(result: Floats, linear: Linear, states: Floats) -> None:
    """Six rows at a time, with their sums in registers. Past the last row, that is done again."""
    weights, (rows, columns) = linear.panels, result.shape
    panels, inputs = len(weights), weights.shape[1] - 1
    assert len(states) == rows and inputs <= states.shape[1] and columns == panels * WIDE
    for first in range(0, rows, _ROWS_IN_CACHE):
        last = min(first + _ROWS_IN_CACHE, rows) - 1
        for panel in range(panels):
            start = panel * (inputs + 1) * WIDE
            for row in range(first, last + 1, 6):
                r0, r1, r2 = row, min(row + 1, last), min(row + 2, last)
                r3, r4, r5 = min(row + 3, last), min(row + 4, last), min(row + 5, last)
                s0 = s1 = s2 = s3 = s4 = s5 = load(weights, start + inputs * WIDE, WIDE)
                for at in range(inputs):
                    own = load(weights, start + at * WIDE, WIDE)
                    s0 = add_product(s0, own, spread(states[r0, at], WIDE))
                    s1 = add_product(s1, own, spread(states[r1, at], WIDE))
                    s2 = add_product(s2, own, spread(states[r2, at], WIDE))
                    s3 = add_product(s3, own, spread(states[r3, at], WIDE))
                    s4 = add_product(s4, own, spread(states[r4, at], WIDE))
                    s5 = add_product(s5, own, spread(states[r5, at], WIDE))
                for done, sums in ((r0, s0), (r1, s1), (r2, s2), (r3, s3), (r4, s4), (r5, s5)):
                    store(result, done * columns + panel * WIDE, sums)


@vectorized
def apply(linear: Linear, states: Floats) -> Floats:
    result = np.empty((len(states), len(linear.panels) * WIDE), np.float32)
    apply_into(result, linear, states)
    return result
