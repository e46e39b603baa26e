"""Ways to split a test set into bins."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from fairseq_lowres.evaluation.inputs import Inputs
from fairseq_lowres.evaluation.novelty import NEARLY_SEEN, NEW, SEEN, TrainingSources
from fairseq_lowres.evaluation.texts import is_word
from fairseq_lowres.text.normalization import normalize


class Breakdown(NamedTuple):
    title: str
    bins: Sequence[str]  # in the order to show them
    labels: Sequence[str]  # each segment's bin


def by_length(inputs: Inputs, limits: Sequence[int]) -> Breakdown:
    """Each limit is the most words of its bin. Punctuation that stands alone is no word."""
    bins = [f"up to {limits[0]}"]
    bins += [
        f"{below + 1} to {most}" if below + 1 < most else str(most)
        for below, most in pairwise(limits)
    ]
    bins.append(f"{limits[-1] + 1} or more")
    lines = inputs.sources or inputs.references[0]
    labels = [bins[bisect_left(limits, sum(map(is_word, line.split())))] for line in lines]
    return Breakdown(f"Words in the {'source' if inputs.sources else 'reference'}", bins, labels)


def by_domain(domains: Sequence[str]) -> Breakdown:
    """`News` and `news` are one domain, named as it was first written."""
    spellings: dict[str, str] = {}
    names = (normalize(line) or "(none)" for line in domains)
    labels = [spellings.setdefault(name.casefold(), name) for name in names]
    return Breakdown("Domain", [spellings[key] for key in sorted(spellings)], labels)


def by_novelty(sources: Sequence[str], training_sources: Sequence[str], lang: str) -> Breakdown:
    labels = list(map(TrainingSources(training_sources, lang).novelty, sources))
    return Breakdown("Overlap with training", [SEEN, NEARLY_SEEN, NEW], labels)


def find_breakdowns(inputs: Inputs, length_limits: Sequence[int]) -> dict[str, Breakdown]:
    """All that the inputs allow."""
    found = {"length": by_length(inputs, length_limits)}
    if inputs.domains:
        found["domain"] = by_domain(inputs.domains)
    if inputs.sources and inputs.training_sources is not None:
        found["novelty"] = by_novelty(inputs.sources, inputs.training_sources, inputs.source_lang)
    return found
