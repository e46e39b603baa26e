"""Verses from Bible books in USFM, paired across two translations."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_NOTE = re.compile(r"\\(f|fe|x|fig|rq|va|vp|ca)\s.*?\\\1\*", re.DOTALL)
_HEADING = re.compile(r"\\(?:s|sr|sp|r|d|ms|mr|mt|cl|cp|qa|rem)\d?\s[^\n]*?(?=\\[vc]\s|\n|$)")
_MARKER = re.compile(r"\|[^\\|]*(?=\\\+?\w+\*)|\\\+?[a-z]+\d*(?:\*|\s?)")

Chapters = dict[tuple[str, int], dict[str, str]]


class VersePair(NamedTuple):
    book: str
    chapter: int
    verse: str
    source: str
    target: str


def read_chapters(books: Iterable[str]) -> Chapters:
    """Verse text only: no headings, notes or markers. A merged verse is numbered like `3-4`."""
    chapters: Chapters = defaultdict(dict)
    for usfm in books:
        book = re.search(r"\\id\s+(\w+)", usfm)
        if not book:
            continue
        parts = re.split(r"\\c\s+(\d+)", _HEADING.sub("", _NOTE.sub("", usfm)))
        for chapter, body in zip(parts[1::2], parts[2::2], strict=True):
            verses = re.split(r"\\v\s+(\d+(?:-\d+)?)", body)
            for number, text in zip(verses[1::2], verses[2::2], strict=True):
                chapters[book[1], int(chapter)][number] = " ".join(_MARKER.sub("", text).split())
    return chapters


def pair_verses(source: Chapters, target: Chapters) -> Iterator[VersePair]:
    """A chapter that ends at different numbers may be shifted throughout, and is left out."""
    for key, verses in source.items():
        others = target.get(key)
        if others and _last_number(verses) == _last_number(others):
            for number, text in verses.items():
                if text and others.get(number):
                    yield VersePair(*key, number, text, others[number])


def _last_number(verses: dict[str, str]) -> int:
    return max(int(number.rpartition("-")[2]) for number in verses)
