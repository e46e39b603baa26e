"""BLEU's and chrF's statistics for n-best lists, on the same text as `lowres score`."""

from collections.abc import Sequence

import numpy as np

from fairseq_lowres.evaluation.scoring import Scorer


def candidate_statistics(
    candidates: Sequence[Sequence[str]], references: Sequence[str], lang: str
) -> np.ndarray:
    """(all candidates, 10 + 18) integers, where `candidates[i]` translate `references[i]`.

    In sacrebleu's order: both lengths, 4 matches and 4 totals for BLEU; then for each of chrF's
    6 orders, the n-grams of the candidate, of the reference and of both.
    """
    repeated = [line for line, best in zip(references, candidates, strict=True) for _ in best]
    flat = [line for best in candidates for line in best]
    return np.hstack(list(Scorer(lang, ("bleu", "chrf")).statistics(flat, repeated).values()))
