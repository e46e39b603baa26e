"""Our Transformer's size, batch and dropout, from its corpus and the epochs that it can have."""

import math
from collections.abc import Callable
from typing import NamedTuple

Settings = dict[str, object]


class Shape(NamedTuple):
    least_tokens: int  # on the target side of a corpus that can teach it
    settings: Settings


def _shape(layers: tuple[int, int], width: int, hidden: int, heads: int, rate: float) -> Settings:
    return {
        "encoder-layers": layers[0],
        "decoder-layers": layers[1],
        "encoder-embed-dim": width,
        "encoder-ffn-embed-dim": hidden,
        "encoder-attention-heads": heads,
        "lr": rate,
    }


# The first is the architecture's own. A shallow decoder translates faster, and nearly as well.
SHAPES = (
    Shape(0, {}),
    Shape(400_000, _shape((4, 3), 256, 1024, 4, 6e-3)),
    Shape(2_500_000, _shape((6, 3), 512, 1536, 8, 3e-3)),
)
# With fewer epochs than this, a smaller network that gets more of them does better.
MIN_EPOCHS = 25
# A batch is as large as leaves about so many updates.
UPDATES = 6000
BATCH_TOKENS_RANGE = (1024, 8192)
# The more often a network sees its corpus, the more it must be kept from learning it by heart.
# By the epochs that there is time for. R-Drop takes half of that time.
REGULARIZATION: tuple[tuple[int, Settings], ...] = (
    (100, {"dropout": 0.3, "rdrop": 2.5}),
    (40, {"dropout": 0.2}),
    (12, {}),
    (0, {"dropout": 0.0, "subword-dropout": 0.0}),
)


def choose_sizes(
    corpus_tokens: int, epoch_tokens: int, most_epochs: int, epochs_of: Callable[[Settings], float]
) -> Settings:
    """`epochs_of` says how many there is time for with such settings."""
    settings, epochs = SHAPES[0].settings, epochs_of({})
    for shape in SHAPES[1:]:
        # Timing a shape is slow, and it never takes less time than the one before.
        if corpus_tokens < shape.least_tokens or epochs < MIN_EPOCHS:
            break
        if (fewer := epochs_of(shape.settings)) < MIN_EPOCHS:
            break
        settings, epochs = shape.settings, fewer
    smallest, largest = BATCH_TOKENS_RANGE
    tokens = max(min(epochs, most_epochs) * epoch_tokens / UPDATES, smallest)
    batch = {"max-tokens": min(2 ** round(math.log2(tokens)), largest)}
    return settings | batch | next(own for least, own in REGULARIZATION if epochs >= least)
