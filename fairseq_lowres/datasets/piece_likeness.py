"""Which pieces translate which, judged by the aligned fragments that they share."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from fairseq_lowres.arrays.ragged import row_numbers
from fairseq_lowres.datasets.bpe_dropout import FlatSentences

# Bounds the time. So many show every piece often enough.
MAX_FRAGMENTS = 600_000
# Pieces that share this much of one fragment are trusted by half.
HALF_TRUST = 0.3


def piece_likeness(
    sides: list[FlatSentences], fragments: NDArray[np.int32], table_sizes: list[int]
) -> torch.Tensor:
    """A sparse matrix of pieces: high for two that meet often, and more often than by chance.

    With two tables, the target's pieces come after the source's. A piece that no fragment has is
    like no other, and not even like itself.
    """
    chosen, total = fragments[:: len(fragments) // MAX_FRAGMENTS + 1], sum(table_sizes)
    shares = []
    for at, side in enumerate(sides):
        starts, sizes = chosen[:, 1 + 2 * at], chosen[:, 2 + 2 * at]
        ids = side.stretches(chosen[:, 0], starts, sizes)
        # A source id also holds its tags.
        pieces = ids + total - table_sizes[-1] if at else ids % table_sizes[0]
        rows = row_numbers(sizes)
        shares.append(csr_array((1 / sizes[rows], (rows, pieces)), (len(chosen), total)))
    met = shares[0].T @ shares[1]
    met = (met + met.T).tocoo()
    counts = met.sum(1)
    chance = counts[met.row] * counts[met.col]
    surprise = np.log(met.data * counts.sum() / chance).clip(0)
    trust = met.data / (met.data + HALF_TRUST)
    met.data = surprise * trust * np.sqrt(met.data / np.sqrt(chance + 1))
    met.data /= np.sqrt(np.bincount(met.row, met.data**2))[met.row].clip(1e-9)
    met = (met + diags_array(1.0 * (counts > 0))).tocoo()
    places, values = torch.tensor(np.array(met.coords)), torch.tensor(met.data).float()
    return torch.sparse_coo_tensor(places, values, met.shape, check_invariants=True).coalesce()
