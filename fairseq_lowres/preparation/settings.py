"""What `lowres prepare` is asked for."""

from dataclasses import asdict, dataclass
from typing import Any

from fairseq_lowres.corpus.parallel import CorpusFiles
from fairseq_lowres.files import checksum
from fairseq_lowres.preparation.reading import tag_files


@dataclass(frozen=True)
class DataSettings:
    source_lang: str
    target_lang: str
    # None takes whatever inline tags the training source has; an empty tuple ignores them.
    factors: tuple[str, ...] | None = None
    fuse_tags: bool = False
    # One size for a joint vocabulary, two for separate ones, none to follow the corpus.
    vocab_size: tuple[int, ...] = ()
    whole_words: bool = False
    profile: str = "default"
    # Per cent for train, valid and test, used for whichever of the last two is not given.
    split: tuple[int, ...] = ()


def describe_request(corpora: dict[str, CorpusFiles], settings: DataSettings) -> dict[str, Any]:
    """Contents count and paths do not, so that a moved corpus is the same corpus."""
    data = {
        split: [checksum(path) for path in (*files, *tag_files(files, settings.factors or ()))]
        for split, files in corpora.items()
    }
    return {"data": data, **asdict(settings)}
