"""A Transformer's weights as arrays under their torch names, to be read without torch."""

from collections.abc import Mapping

import numpy as np

from fairseq_lowres.models.decoding.network import Floats

NORM_EPSILON = 1e-5


class Stack:
    """The encoder's or the decoder's."""

    def __init__(self, arrays: Mapping[str, np.ndarray], side: str) -> None:
        self.weights = {
            name.removeprefix(f"{side}."): arrays[name]
            for name in arrays
            if name.startswith(f"{side}.")
        }
        self.heads, self.layers = int(self.weights["heads"]), int(self.weights["layers"])
        self.width = len(self.weights["attention.0.norm.weight"])
        self.post_norm = "norm.weight" not in self.weights

    def source_tables(self) -> list[Floats]:
        """The embeddings of the words, then of each factor, to be added up."""
        factors = sum(name.startswith("embedding.factors.") for name in self.weights)
        names = "words", *(f"factors.{factor}" for factor in range(factors))
        tables = [self.weights[f"embedding.{name}.weight"] for name in names]
        if (projection := self.weights.get("embedding.projection.weight")) is None:
            return tables
        # Projecting a concatenation is adding up its parts' projections.
        blocks = np.hsplit(projection, np.cumsum([table.shape[1] for table in tables[:-1]]))
        return [table @ block.T for table, block in zip(tables, blocks, strict=True)]


def encode_positions(positions: np.ndarray, width: int) -> Floats:
    rates = 10_000 ** -np.linspace(0, 1, width // 2, dtype=np.float32)
    angles = positions[..., None].astype(np.float32) * rates
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1)
