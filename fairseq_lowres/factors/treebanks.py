"""Tagged text in Shakti Standard Format, CoNLL-U or the inline form."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import digits
from typing import Any, NamedTuple

from fairseq_lowres.corpus.lines import read_records
from fairseq_lowres.corpus.records import Sentence, Word
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.formats import count_inline_factors, normalize_tag, parse_inline
from fairseq_lowres.text.normalization import normalize
from fairseq_lowres.text.scripts import main_script

NO_TAG = "_"
_CONLLU_COLUMNS = 10
_CONLLU_TOKEN = re.compile(rf"\d+(?:\t[^\t]+){{{_CONLLU_COLUMNS - 1}}}")
_SSF_NODE = re.compile(r"\d+(?:\.\d+)*\s+(\S+)(?:\s+([^\s<]+))?\s*(<.*)?")
_SSF_NAME = re.compile(r"""\bname=(?:'(.+?)'|"(.+?)"|([^\s>]+))(?=[\s>])""")


class _Node(NamedTuple):
    token: str
    tag: str
    name: str


def read_treebank(path: Path, factors: Sequence[str]) -> list[Sentence]:
    """Each word has one tag for each factor. A word that the file leaves untagged has `NO_TAG`."""
    lines = read_records(path)
    if any(line.lstrip().lower().startswith("<sentence") for line in lines):
        if len(factors) > 1:
            raise UserError(f"{path} has one tag for each word; name one factor")
        sentences = _read_ssf(lines, path)
    elif any(map(_CONLLU_TOKEN.match, lines)):
        sentences = list(_read_conllu(lines, factors, path))
    elif (inline := count_inline_factors(lines)) == len(factors):
        sentences = [
            parse_inline(line, inline, f"{path}, line {at}") for at, line in enumerate(lines, 1)
        ]
    elif inline:
        raise UserError(f"{path} has {inline} tags on a word; name as many with --factors")
    else:
        raise UserError(f"{path} is not SSF, CoNLL-U or TAG|word text; give one of those")
    for at, factor in enumerate(factors):
        if all(word.tags[at] == NO_TAG for sentence in sentences for word in sentence):
            raise UserError(f"{path} has no {factor} tags; name other --factors")
    return [sentence for sentence in sentences if sentence]


def _read_ssf(lines: Sequence[str], path: Path) -> list[Sentence]:
    sentences: list[list[_Node]] = [[]]
    for number, line in enumerate(map(normalize, lines), 1):
        if line.lower().startswith("<sentence"):
            sentences.append([])
        elif node := _SSF_NODE.fullmatch(line):
            token, tag, features = node.groups("")
            name = _SSF_NAME.search(features)
            if token not in ("((", "))", "NULL", "NUL"):
                written = "".join(name.groups("")) if name else ""
                sentences[-1].append(_Node(token, normalize_tag(tag) or NO_TAG, written))
        elif line and not re.match(r"<|\)\)|\d[\d.]*$", line):
            raise UserError(f"{path}, line {number}: not an SSF node; write number, word and tag")
    nodes = [node for sentence in sentences for node in sentence]
    scripts = main_script(node.token for node in nodes), main_script(node.name for node in nodes)
    romanised = scripts[0] == "Latin" and scripts[1] not in ("Latin", "")

    def word(node: _Node) -> Word:
        if not romanised or node.name.isascii():
            return Word(node.token, (node.tag,))
        # A name ends in a counter when its word has come before in the sentence.
        own_digits = node.token[len(node.token.rstrip(digits)) :]
        name = node.name.rstrip(digits)
        return Word(name if name[-1].isdigit() else name + own_digits, (node.tag,))

    return [list(map(word, sentence)) for sentence in sentences]


def _conllu_tag(token: dict[str, Any], factor: str) -> str:
    features = token["feats"] or {}
    if factor == "feats":
        return ",".join(f"{key}={value}" for key, value in features.items()) or NO_TAG
    if factor == "pos":
        factor = "xpos" if token["upos"] in (None, NO_TAG) else "upos"
    known = {key.lower(): value for key, value in features.items()}
    return (known | {key: token[key] for key in ("upos", "xpos")}).get(factor) or NO_TAG


def _read_conllu(lines: Sequence[str], factors: Sequence[str], path: Path) -> Iterator[Sentence]:
    from conllu.exceptions import ParseException
    from conllu.parser import DEFAULT_FIELD_PARSERS, DEFAULT_FIELDS, parse_line

    tokens: list[dict[str, Any]] = []
    for number, line in enumerate([*lines, ""], 1):
        if not line.strip():
            yield list(_surface_words(tokens, [factor.lower() for factor in factors]))
            tokens = []
        elif not line.startswith("#"):
            try:
                token = parse_line(line, DEFAULT_FIELDS, DEFAULT_FIELD_PARSERS)
            except ParseException:
                token = None
            if not token or len(token) < _CONLLU_COLUMNS or token["id"] is None:
                raise UserError(f"{path}, line {number}: not a CoNLL-U token; give 10 columns")
            tokens.append(token)


def _join(tags: Sequence[str]) -> str:
    return NO_TAG if {*tags} == {NO_TAG} else normalize_tag("+".join(tags)).replace(" ", "_")


def _surface_words(tokens: Sequence[dict[str, Any]], factors: Sequence[str]) -> Iterator[Word]:
    """Raw text has a multiword token, not its parts, so it gets their tags joined by `+`."""
    words = {token["id"]: token for token in tokens if isinstance(token["id"], int)}
    for token in tokens:
        if isinstance(token["id"], int):
            covered = range(token["id"], token["id"] + 1)
        else:  # a range, or an empty node
            first, sign, last = token["id"]
            covered = range(first, min(last, len(tokens)) + 1 if sign == "-" else 0)
        if parts := [words.pop(at) for at in covered if at in words]:
            joined = tuple(_join([_conllu_tag(part, name) for part in parts]) for name in factors)
            yield from (Word(text, joined) for text in token["form"].split())
