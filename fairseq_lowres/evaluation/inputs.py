"""The files of an evaluation: a test set, and what each system made of it."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_lowres.corpus.lines import read_aligned, read_lines
from fairseq_lowres.corpus.records import text_of
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.formats import count_inline_factors, is_plainly_tagged, parse_inline

COPY = "copy the source"
# TER and ROUGE-L take time and memory by the square of a line's length.
MAX_WORDS = 5000


@dataclass
class Files:
    lang: str
    source_lang: str
    hypotheses: Sequence[Path]
    references: Sequence[Path]
    source: Path | None = None
    domain: Path | None = None
    train: Path | None = None


@dataclass
class System:
    name: str
    runs: list[list[str]]  # one output for each seed
    files: list[Path] = field(default_factory=list)


@dataclass
class Inputs:
    lang: str
    source_lang: str
    systems: list[System]
    references: list[list[str]]
    sources: list[str] | None = None
    domains: list[str] | None = None
    training_sources: list[str] | None = None

    def add_copy_baseline(self) -> None:
        """Last, so that the first system stays the one to compare with."""
        if self.sources and all(system.runs != [self.sources] for system in self.systems):
            self.systems.append(System(COPY, [self.sources]))

    def is_copy(self, system: System) -> bool:
        return system.runs == [self.sources]


def short_names(paths: Sequence[Path]) -> list[str]:
    """Distinct names: the paths without the folders that they all share."""
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    shared = os.path.commonpath([path.parent for path in whole]) if whole else ""
    names, counts = [], Counter[str]()
    for path in whole:
        name = " ".join(os.fsencode(path.relative_to(shared)).decode(errors="replace").split())
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return names


def _runs_of(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    runs = sorted(run for run in path.iterdir() if run.is_file() and not run.name.startswith("."))
    if not runs:
        raise UserError(f"{path} holds no files; put one translation in it for each seed")
    return runs


def _without_tags(lines: list[str], path: Path) -> list[str]:
    factors = count_inline_factors(lines)
    return [
        text_of(parse_inline(line, factors, f"{path}, line {number}"))
        if factors and is_plainly_tagged(line)
        else line
        for number, line in enumerate(lines, 1)
    ]


def _require_sentences(lines: list[str], path: Path) -> None:
    for number, line in enumerate(lines, 1):
        if len(line.split()) > MAX_WORDS:
            raise UserError(
                f"{path}, line {number}: more than {MAX_WORDS:,} words; "
                "give one sentence on each line, ended by LF or CRLF"
            )


def read_inputs(files: Files) -> Inputs:
    runs = list(map(_runs_of, files.hypotheses))
    named = [*files.references, files.source, files.domain, *(run for own in runs for run in own)]
    paths = list(dict.fromkeys(filter(None, named)))
    lines = dict(zip(paths, read_aligned(*paths), strict=True))
    for path, own in lines.items():
        _require_sentences(own, path)
    for path in filter(None, [*files.references, files.source]):
        if not any(map(str.strip, lines[path])):
            raise UserError(f"{path} is empty; there is nothing to score against")
    # Blank lines that trail in every file are no sentences, and would count as failures.
    size = len(lines[paths[0]])
    while not any(own[size - 1].strip() for own in lines.values()):
        size -= 1
    lines = {path: own[:size] for path, own in lines.items()}
    return Inputs(
        files.lang,
        files.source_lang,
        [
            System(name, [lines[run] for run in own], own)
            for name, own in zip(short_names(files.hypotheses), runs, strict=True)
        ],
        [lines[path] for path in files.references],
        _without_tags(lines[files.source], files.source) if files.source else None,
        lines[files.domain] if files.domain else None,
        _without_tags(read_lines(files.train), files.train) if files.train else None,
    )
