"""From requests to ranked candidates, in batches, with near matches and terms seen to."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

from fairseq_lowres.adaptation.glossary import count_missing
from fairseq_lowres.cores import usable_cores
from fairseq_lowres.corpus.records import text_of
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.passage import Passage
from fairseq_lowres.encoding.protection import Protected
from fairseq_lowres.parts.interface import Candidate, Request
from fairseq_lowres.translation.combination import Combination, Lists
from fairseq_lowres.translation.learner import Learner, steer

BATCH_REQUESTS_PER_CORE = 125

# A sentence as the parts saw it, and their candidates, best first.
Ranked = tuple[Protected, list[Candidate]]


@dataclass
class Ranker:
    codec: Codec
    combination: Combination
    learner: Learner
    pool: Executor
    count: int  # of candidates for each sentence

    def begin(
        self, passage: Passage, requests: list[Request], done: Callable[[float], object]
    ) -> Callable[[], list[Ranked]]:
        """Returns what waits for the result, and tells `done` of the lines that are finished."""
        sources, lines = passage.shown, len(passage.lines)
        ranked = self._submit(requests, lambda share: done(share * lines))

        def finish() -> list[Ranked]:
            found = list(zip(sources, ranked(), strict=True))
            # Parts that will not write a term are shown a placeholder for it.
            if again := [at for at, one in enumerate(requests) if _missing(one, found[at][1][0])]:
                find_terms = self.learner.hidden_terms
                hidden = [self.codec.protect(sources[at].original, find_terms) for at in again]
                styles = (requests[at].style for at in again)
                asked = list(map(Request, (one.sentence for one in hidden), styles))
                lists = self._submit(steer(asked, self.learner.memory))()
                for at, source, own in zip(again, hidden, lists, strict=True):
                    found[at] = source, own
            return found

        return finish

    def _submit(
        self, requests: list[Request], done: Callable[[float], object] = lambda _: None
    ) -> Callable[[], Lists]:
        """Equal requests are translated once. `done` is told of each share of the work."""
        keys = [(*one.sentence, one.style is None or one.style.tobytes()) for one in requests]
        distinct = dict(zip(keys, requests, strict=True))
        order = sorted(distinct, key=lambda key: -len(text_of(distinct[key].sentence)))
        size = BATCH_REQUESTS_PER_CORE * usable_cores()
        batches = [
            self.pool.submit(self._rank, [distinct[key] for key in order[at : at + size]])
            for at in range(0, len(order), size)
        ]

        def finish() -> Lists:
            lists: Lists = []
            for batch in batches:
                lists += batch.result()
                done(len(batch.result()) / len(order))
            return list(map(dict(zip(order, lists, strict=True)).__getitem__, keys))

        return finish

    def _faults(self, request: Request, candidate: Candidate) -> int:
        faults = self.codec.restorer.faults(text_of(request.sentence), candidate.text)
        return faults + _missing(request, candidate)

    def _rank(self, requests: list[Request]) -> Lists:
        lists = self.combination.rank(requests, self.count, self._faults)
        if near := [at for at, request in enumerate(requests) if request.near_match]:
            from fairseq_lowres.translation.lending import mended_matches

            asked, drafts = [requests[at] for at in near], [lists[at][0] for at in near]
            mended = mended_matches(asked, drafts, self.learner.memory.recorder)
            for at, request, draft, one in zip(near, asked, drafts, mended, strict=True):
                if one and self._faults(request, one) <= self._faults(request, draft):
                    lists[at].insert(0, one)
        return lists


def restore(passage: Passage, ranked: Sequence[Ranked], codec: Codec, rank: int = 0) -> list[str]:
    """The lines, from each sentence's candidate of this rank, or else from its best."""
    chosen = ((source, own[rank if rank < len(own) else 0]) for source, own in ranked)
    return passage.join(codec.restore(one.text, source, one.find_links) for source, one in chosen)


def _missing(request: Request, candidate: Candidate) -> int:
    return count_missing(request.terms, candidate.text) if request.terms else 0
