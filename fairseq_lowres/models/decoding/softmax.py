"""From scores to probabilities and the likeliest tokens, in compiled loops."""

import numpy as np
from numpy import float32 as single

from fairseq_lowres.jit import vectorized
from fairseq_lowres.models.decoding.network import EOS, Floats, Ints


@vectorized
def _exp(power: np.float32) -> np.float32:
    """For powers up to 0, to a few units in the last place. The C library's takes one at a time."""
    power = single(-80) if power < -80 else power
    twos = np.floor(power * single(1 / np.log(2)) + single(0.5))
    rest, series = power - twos * single(np.log(2)), single(1)
    for term in (6, 5, 4, 3, 2, 1):
        series = single(1) + series * (rest * single(1 / term))
    return series * np.int32((np.int32(twos) + 127) << 23).view(np.float32)


@vectorized
def _subtract_largest(scores: Floats) -> None:
    for row in range(len(scores)):
        top = single(-np.inf)
        for at in range(scores.shape[1]):
            top = max(top, scores[row, at])
        for at in range(scores.shape[1]):
            scores[row, at] -= top


@vectorized
def softmax(scores: Floats) -> None:
    _subtract_largest(scores)
    together = scores.reshape(-1)  # one row of attention is too short to fill the vectors
    for at in range(len(together)):
        together[at] = _exp(together[at])
    for row in range(len(scores)):
        whole = single(0)
        for at in range(scores.shape[1]):
            whole += scores[row, at]
        for at in range(scores.shape[1]):
            scores[row, at] *= single(1) / whole


@vectorized
def log_softmax(logits: Floats) -> None:
    _subtract_largest(logits)
    for row in range(len(logits)):
        whole = single(0)
        for at in range(logits.shape[1]):
            whole += _exp(logits[row, at])
        whole = np.log(whole)
        for at in range(logits.shape[1]):
            logits[row, at] -= whole


@vectorized
def likeliest(log_probs: Floats, count: int) -> tuple[Floats, Ints]:
    """As `Prediction.best` gives them. Minus infinity stands for any that the vocabulary lacks."""
    values = np.full((len(log_probs), 1 + count), -np.inf, np.float32)
    tokens = np.full(values.shape, EOS)
    for row in range(len(log_probs)):
        values[row, 0], least = log_probs[row, EOS], single(-np.inf)
        for token in range(EOS + 1, log_probs.shape[1]):
            value = log_probs[row, token]
            if value > least:
                at = count
                while at > 1 and values[row, at - 1] < value:
                    values[row, at], tokens[row, at] = values[row, at - 1], tokens[row, at - 1]
                    at -= 1
                values[row, at], tokens[row, at] = value, token
                least = values[row, count]
    return values, tokens
