"""A trie of word sequences, for phrase tables and language models.

Node 0 is the empty sequence. `keys[node]` joins the node's parent and its last word.
"""

import numpy as np

from fairseq_lowres.arrays.hashing import build_slots, find, pair_key, slot_of
from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.jit import compiled

ROOT_KEY = -1


@compiled
def number_ngrams(text: Ragged, longest: int) -> tuple[Array, Array]:
    """The keys, shortest first, and (longest, words): the node that starts at each word, or -1."""
    nodes = np.full((longest, len(text.values)), -1, np.int32)
    keys = np.empty(nodes.size + 1, np.int64)  # what stays unused takes no memory
    keys[0], found = ROOT_KEY, 1
    for extra in range(longest):
        slots = build_slots(keys[:0], len(text.values))
        for row in range(len(text.starts) - 1):
            for at in range(text.starts[row], text.starts[row + 1] - extra):
                key = pair_key(nodes[extra - 1, at] if extra else 0, text.values[at + extra])
                slot = slot_of(slots, keys, key)
                if slots[slot] < 0:
                    slots[slot], keys[found] = found, key
                    found += 1
                nodes[extra, at] = slots[slot]
    return keys[:found].copy(), nodes


@compiled
def find_ngrams(slots: Array, keys: Array, text: Ragged, longest: int) -> Array:
    """Nodes as `number_ngrams` gives them, in an existing trie."""
    nodes = np.full((longest, len(text.values)), -1, np.int32)
    for row in range(len(text.starts) - 1):
        for at in range(text.starts[row], text.starts[row + 1]):
            node = 0
            for extra in range(min(longest, text.starts[row + 1] - at)):
                node = nodes[extra, at] = find(slots, keys, node, text.values[at + extra])
                if node < 0:
                    break
    return nodes


def words_of(keys: Array, node: int) -> list[int]:
    words: list[int] = []
    while node:
        node, last = divmod(int(keys[node]), 1 << 32)
        words.insert(0, last)
    return words
