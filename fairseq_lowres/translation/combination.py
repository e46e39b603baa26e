"""Every part proposes translations, all parts judge them, and weights choose among them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import repeat
from operator import mul

from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.parts.interface import Candidate, Features, Part, Request

# The candidates of each request.
Lists = list[list[Candidate]]
# Counts what a candidate has lost, doubled or invented.
Faults = Callable[[Request, Candidate], int]
# How many candidates a single part is asked for once its best one has a fault.
FALLBACKS = 10
# Judging more of the leading candidates takes twice the time, for a tenth of a point of BLEU.
MAX_CONTENDERS = 4


@dataclass(frozen=True)
class Combination:
    parts: Mapping[str, Part]
    # By "PART.FEATURE". A single part has none, as its own order stands.
    weights: Features = field(default_factory=dict)

    def codec(self, shared: Codec) -> Codec:
        """One part may bring a codec of its own, which then serves all."""
        own = (part.codec for part in self.parts.values() if part.codec is not shared)
        return next(own, shared)

    def rank(
        self, requests: Sequence[Request], count: int = 1, faults: Faults = lambda *_: 0
    ) -> Lists:
        """Up to `count` candidates for each request, best first, of those with fewest faults."""
        lists = self.propose(requests, 1)
        if not self.weights:
            # The first stays the first however many are asked for, though the search is wider.
            short = [
                at for at, own in enumerate(lists) if count > 1 or faults(requests[at], own[0])
            ]
            more = self.propose([requests[at] for at in short], FALLBACKS) if short else []
            if count > FALLBACKS:
                more = list(map(_followed_by, more, self.propose(requests, count)))
            for at, own in zip(short, more, strict=True):
                lists[at] = _followed_by(lists[at], own)
        lists = list(map(partial(_soundest, faults), requests, lists))
        if not self.weights:
            return [own[:count] for own in lists]
        if not self._judges:
            return [sorted(own, key=self.total, reverse=True)[:count] for own in lists]
        split = [self._prune(own, count) for own in lists]
        judged = self.judge(requests, [contenders + rest for contenders, rest in split])
        ranked = []
        for own, (contenders, _) in zip(judged, split, strict=True):
            best = max(own[: len(contenders)], key=self.total)
            ranked.append(_followed_by([best], sorted(own, key=self.total, reverse=True))[:count])
        return ranked

    def total(self, candidate: Candidate) -> float:
        values = map(candidate.features.get, self.weights, repeat(0))
        return sum(map(mul, self.weights.values(), values))

    def propose(self, requests: Sequence[Request], count: int) -> Lists:
        """The parts that read drafts go last, and get the best candidate of each other part."""

        def ask(part: Part, requests: Sequence[Request]) -> Lists:
            return part.propose(requests, part.candidates if self.weights else count)

        parts = self.parts.items()
        drafts = {name: ask(part, requests) for name, part in parts if not part.reads_drafts}
        drafted = with_drafts(requests, drafts.values())
        found = {name: ask(part, drafted) for name, part in parts if part.reads_drafts} | drafts
        by_request = zip(*found.values(), strict=True)
        return [_merge(dict(zip(found, lists, strict=True))) for lists in by_request]

    def judge(self, requests: Sequence[Request], lists: Lists) -> Lists:
        """Adds the features of the parts that score any text, wherever there is a choice."""
        lists, contested = list(lists), [at for at, own in enumerate(lists) if len(own) > 1]
        texts = [[candidate.text for candidate in lists[at]] for at in contested]
        for name, part in self._judges.items():
            scores = part.score([requests[at] for at in contested], texts)
            for at, own in zip(contested, scores, strict=True):
                lists[at] = [
                    candidate._replace(features={**candidate.features, **_named(name, more)})
                    for candidate, more in zip(lists[at], own, strict=True)
                ]
        return lists

    @cached_property
    def _judges(self) -> dict[str, Part]:
        """The parts whose scores have a weight."""
        return {
            name: part
            for name, part in self.parts.items()
            if not self.weights.keys().isdisjoint(_named(name, part.scored_features))
        }

    @cached_property
    def _threshold(self) -> float:
        """The most that judging can be expected to move one candidate against another."""
        return sum(
            abs(self.weights.get(feature, 0)) * spread
            for name, part in self.parts.items()
            for feature, spread in _named(name, part.scored_features).items()
        )

    def _prune(self, candidates: list[Candidate], count: int) -> Lists:
        """Those that may still win, and enough of the rest. Judging is slow, so it gets no more."""
        ranked = sorted(candidates, key=self.total, reverse=True)
        least = self.total(ranked[0]) - self._threshold
        # A text that another part lacks may be far down for that reason alone.
        leaders = {frozenset(one.features): one.text for one in reversed(ranked)}.values()
        near = [one for one in ranked if self.total(one) >= least]
        contenders = [
            one for at, one in enumerate(near) if at < MAX_CONTENDERS or one.text in leaders
        ]
        texts = {one.text for one in contenders}
        return [contenders, [one for one in ranked[:count] if one.text not in texts]]


def _followed_by(first: list[Candidate], more: list[Candidate]) -> list[Candidate]:
    texts = {one.text for one in first}
    return first + [one for one in more if one.text not in texts]


def with_drafts(requests: Sequence[Request], proposals: Iterable[Lists]) -> list[Request]:
    return [
        request._replace(drafts=tuple(own[0].text for own in lists))
        for request, *lists in zip(requests, *proposals, strict=True)
    ]


def _soundest(faults: Faults, request: Request, candidates: list[Candidate]) -> list[Candidate]:
    if len(candidates) == 1:
        return candidates
    counts = [faults(request, candidate) for candidate in candidates]
    fewest = min(counts)
    return [one for one, count in zip(candidates, counts, strict=True) if count == fewest]


def _named(part: str, features: Features) -> dict[str, float]:
    return {f"{part}.{name}": value for name, value in features.items()}


def _merge(proposals: Mapping[str, list[Candidate]]) -> list[Candidate]:
    """The distinct texts that the parts propose for one request, with every part's features.

    A part gives a text that it lacks the features of its own best one, and marks it as missing.
    """
    firsts: dict[str, Candidate] = {}
    for candidate in (one for own in proposals.values() for one in own):
        firsts.setdefault(candidate.text, candidate)
    merged: dict[str, dict[str, float]] = {text: {} for text in firsts}
    for name, own in proposals.items():
        known = {one.text: _named(name, one.features) for one in reversed(own)}
        missing = known[own[0].text] | {f"{name}.missing": 1.0}
        for text, features in merged.items():
            features |= known.get(text, missing)
    return [Candidate(text, merged[text], *one[2:]) for text, one in firsts.items()]
