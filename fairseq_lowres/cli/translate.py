"""Translate raw text, line by line."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import TextIO

from fairseq_lowres.cli.arguments import positive_int
from fairseq_lowres.corpus.lines import decode_lines
from fairseq_lowres.errors import UserError
from fairseq_lowres.files import replacing

# Enough lines to batch by length, and few enough to keep memory flat.
CHUNK_LINES = 2000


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
    parser.add_argument("--beam", type=positive_int, metavar="N")
    parser.add_argument("--cpu", action="store_true", help="even if there is a GPU")


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from fairseq_lowres.systems import load_translator

    if args.input and args.output and args.output.is_file() and args.input.samefile(args.output):
        raise UserError(f"{args.output} is the input file; name another output")
    with ExitStack() as stack:
        source = stack.enter_context(args.input.open("rb")) if args.input else sys.stdin.buffer
        output: TextIO = sys.stdout
        if args.output:
            path = stack.enter_context(replacing(args.output))
            output = stack.enter_context(path.open("w", encoding="utf-8", newline="\n"))
        translator = load_translator(args.model, args.beam, args.cpu)
        name, typing = str(args.input or "standard input"), source.isatty()
        lines: Iterator[str] = decode_lines(source, name)
        progress = stack.enter_context(
            tqdm(desc="translating", unit="line", disable=typing or None, leave=False)
        )
        done = 0
        while chunk := list(islice(lines, 1 if typing else CHUNK_LINES)):
            translations = translator.translate(chunk, name=name, first_line=done + 1)
            progress.clear()
            print(*translations, sep="\n", file=output, flush=True)
            done += len(chunk)
            progress.update(len(chunk))
