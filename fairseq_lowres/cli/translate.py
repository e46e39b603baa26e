"""Translate raw text line by line, or a document."""

import argparse
import io
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os.path import samestat
from pathlib import Path
from typing import IO, TYPE_CHECKING, TextIO

from fairseq_lowres import load
from fairseq_lowres.cli.arguments import positive_int, whole_number
from fairseq_lowres.cli.learn import add_glossary_argument, read_approved, read_terms
from fairseq_lowres.cores import keep_freed_memory
from fairseq_lowres.corpus.lines import decode_lines, open_bytes
from fairseq_lowres.corpus.live import bursts
from fairseq_lowres.documents import FORMATS, DocumentOptions, format_of, open_document
from fairseq_lowres.errors import UserError
from fairseq_lowres.files import naming_a_full_disk, replacing
from fairseq_lowres.progress import is_watched

if TYPE_CHECKING:
    from fairseq_lowres.translation.translator import Translator

DEFAULT_ALTERNATIVES = 3
MAX_DOCUMENT_BYTES = 200 * 10**6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "-i",
        "--input",
        type=Path,
        metavar="FILE",
        help="raw or TAG|word text (default: standard input)",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
    parser.add_argument(
        "--format", choices=FORMATS, help="the kind of document (default: by the input's ending)"
    )
    parser.add_argument("--column", help="of a table: its heading, or its number from 1")
    parser.add_argument(
        "--json",
        action="store_true",
        help="an object for each line, with its confidence, origin and alternatives",
    )
    parser.add_argument(
        "--alternatives", type=whole_number, metavar="N", help="implies --json (default: 3)"
    )
    parser.add_argument("--beam", type=positive_int, metavar="N")
    parser.add_argument("--cpu", action="store_true", help="even if there is a GPU")
    parser.add_argument(
        "--int8",
        action=argparse.BooleanOptionalAction,
        help="a Transformer on a CPU runs in 8 bits by default, and in float32 with --no-int8",
    )
    parser.add_argument(
        "--no-context",
        action="store_true",
        help="choose each sentence's style without looking at the lines around it",
    )
    parser.add_argument(
        "--style", metavar="NAME", help="one of the styles that training printed, or neutral"
    )
    parser.add_argument(
        "--memory",
        nargs="+",
        action="append",
        default=[],
        type=Path,
        metavar="CORPUS",
        help="approved translations, for this run only",
    )
    add_glossary_argument(parser)
    parser.add_argument(
        "--explain",
        action="store_true",
        help="show the entry or rule behind each word (rules only)",
    )


@contextmanager
def _writing(path: Path) -> Iterator[TextIO]:
    """The text gathers in a file with no name, so that even a kill leaves nothing behind."""
    if path.exists() and not path.is_file():  # a device or a pipe
        with naming_a_full_disk(path), path.open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
        return
    folder = path.resolve().parent
    folder.mkdir(parents=True, exist_ok=True)
    with (
        naming_a_full_disk(path),
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n", dir=folder) as gathered,
    ):
        yield gathered
        gathered.seek(0)
        with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
            shutil.copyfileobj(gathered, file)


def _is_same_file(stream: IO[bytes], path: Path | None) -> bool:
    try:
        return bool(path and path.is_file() and samestat(os.fstat(stream.fileno()), path.stat()))
    except io.UnsupportedOperation:  # the stream is no file
        return False


def _load(args: argparse.Namespace) -> "Translator":
    translator = load(
        args.model,
        beam=args.beam,
        cpu=args.cpu,
        int8=args.int8,
        context=not args.no_context,
        style=args.style,
    )
    if args.memory or args.glossary:
        translator.learner.detach()
        terms = read_terms(translator, args.glossary)
        translator.learn(read_approved(translator, args.memory, ()), terms=terms)
    return translator


def _chunks(
    translator: "Translator", args: argparse.Namespace, lines: Iterable[str], name: str, first: int
) -> Iterable[list[str]]:
    """What is printed for these lines."""
    if args.explain:
        return ([translator.explain(line, name, at)] for at, line in enumerate(lines, first))
    if args.json:
        wanted = DEFAULT_ALTERNATIVES if args.alternatives is None else args.alternatives
        chunks = translator.stream_suggestions(lines, wanted, name, first)
        return ([json.dumps(one, ensure_ascii=False) for one in chunk] for chunk in chunks)
    return translator.stream(lines, name, first)


@dataclass
class _Counted:
    """The lines of a file, which are counted first for the sake of the progress bar."""

    lines: Iterator[str]
    path: Path | None

    def __iter__(self) -> Iterator[str]:
        return self.lines

    def __length_hint__(self) -> int:
        if not (is_watched() and self.path and self.path.is_file()):
            return 0
        with open_bytes(self.path) as file:
            return sum(1 for _ in decode_lines(file, self.path))


def _read_whole(source: IO[bytes], name: str) -> bytes:
    if len(content := source.read(MAX_DOCUMENT_BYTES + 1)) > MAX_DOCUMENT_BYTES:
        raise UserError(f"{name} is larger than {MAX_DOCUMENT_BYTES:,} bytes; split it")
    return content


def _write_document(content: bytes, path: Path | None) -> None:
    if path:
        with replacing(path) as partial:
            partial.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)


def run(args: argparse.Namespace) -> None:
    keep_freed_memory()
    args.json = args.json or args.alternatives is not None
    if args.json and args.explain:
        raise UserError("--json and --explain do not go together; give one")
    kind = args.format or (args.input and format_of(args.input.name))
    kind, name = None if kind == "text" else kind, str(args.input or "standard input")
    if args.column and kind not in ("csv", "xlsx"):
        raise UserError("--column is for a table; add --format csv or --format xlsx")
    renders = kind and not (args.json or args.explain)
    if renders and kind in ("docx", "xlsx") and not args.output and sys.stdout.isatty():
        raise UserError(f"a {kind} file cannot be shown in a terminal; name a file with -o")
    with ExitStack() as stack:
        source = stack.enter_context(open_bytes(args.input)) if args.input else sys.stdin.buffer
        if _is_same_file(source, args.output):
            raise UserError(f"{args.output} is the input file; name another output")
        output = sys.stdout
        if args.output and not renders:
            output = stack.enter_context(_writing(args.output))
        translator = _load(args)
        runs: Iterable[Iterable[str]]
        if kind:
            options = DocumentOptions(translator.source_lang, translator.target_lang, args.column)
            document = open_document(_read_whole(source, name), name, kind, options)
            runs = [document.segments]
        elif not source.seekable() and (not args.output or args.output.is_fifo()):
            # Python cannot exit while a thread waits inside a buffered stream.
            runs = bursts(decode_lines(getattr(source, "raw", source), name))
        else:  # nobody waits for the lines of a file, so pauses need not cut their context
            runs = [_Counted(decode_lines(source, name), args.input)]
        done, translations = 0, []
        for lines in runs:
            for chunk in _chunks(translator, args, lines, name, done + 1):
                if renders:
                    translations += chunk
                else:
                    print(*chunk, sep="\n", file=output, flush=True)
                done += len(chunk)
        if renders:
            _write_document(document.render(translations), args.output)
