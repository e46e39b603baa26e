"""Train a tagger on a treebank, measure it, or tag raw text with it."""

import argparse
import json
import sys
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from fairseq_lowres.cli.arguments import factor_names
from fairseq_lowres.corpus.lines import decode_lines, open_bytes
from fairseq_lowres.errors import UserError
from fairseq_lowres.files import replacing

_TAGGED_HELP = "Shakti Standard Format, CoNLL-U, or TAG|word text"
# The script is judged from these, so that a line of English further on does not end the run.
_OPENING_LINES = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    train = actions.add_parser("train", help="learn a tagger", allow_abbrev=False)
    train.set_defaults(action=_train)
    train.add_argument("tagged", type=Path, metavar="TAGGED", help=_TAGGED_HELP)
    train.add_argument(
        "--factors",
        type=factor_names,
        default=("pos",),
        metavar="NAMES",
        help="pos by default; from CoNLL-U also upos, xpos, feats, or a feature such as gender",
    )
    train.add_argument("--out", type=Path, required=True, metavar="TAGGER")

    evaluate = actions.add_parser("eval", help="accuracy on tagged text", allow_abbrev=False)
    evaluate.set_defaults(action=_evaluate)
    evaluate.add_argument("tagger", type=Path, metavar="TAGGER")
    evaluate.add_argument("tagged", type=Path, metavar="TAGGED", help=_TAGGED_HELP)
    evaluate.add_argument("--json", action="store_true")

    apply = actions.add_parser("apply", help="write raw text as TAG|word", allow_abbrev=False)
    apply.set_defaults(action=_apply)
    apply.add_argument("tagger", type=Path, metavar="TAGGER")
    apply.add_argument("-i", "--input", type=Path, metavar="FILE", help="default: standard input")
    apply.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _train(args: argparse.Namespace) -> None:
    from fairseq_lowres.factors.classes import FACTOR
    from fairseq_lowres.factors.tagger_folder import train_tagger

    if not args.factors or FACTOR in args.factors:
        raise UserError("--factors must name tags that the file has, such as pos")
    train_tagger(args.tagged, args.factors, args.out)


def _evaluate(args: argparse.Namespace) -> None:
    from fairseq_lowres.factors.tagger_folder import TaggerFolder

    scores = TaggerFolder(args.tagger).evaluate(args.tagged)
    if args.json:
        print(json.dumps(scores, indent=1))
        return
    for name, value in scores.items():
        if value is not None:
            shown = f"{value:.1f}%" if isinstance(value, float) else f"{value:,}"
            print(f"{shown:>9}  {name.replace('_', ' ')}")


def _apply(args: argparse.Namespace) -> None:
    from fairseq_lowres.factors.formats import format_inline, is_plainly_tagged, untagged
    from fairseq_lowres.factors.tagger_folder import TaggerFolder

    if args.input and args.output and args.output.is_file() and args.input.samefile(args.output):
        raise UserError(f"{args.output} is the input file; name another output")
    tagger, name = TaggerFolder(args.tagger), args.input or "standard input"
    with ExitStack() as stack:
        source = stack.enter_context(open_bytes(args.input)) if args.input else sys.stdin.buffer
        lines = decode_lines(source, name)
        opening = list(islice(lines, 1 if source.isatty() else _OPENING_LINES))
        if any(is_plainly_tagged(line) and len(line.split()) > 1 for line in opening):
            raise UserError(f"{name} has tags already; give raw text")
        tagger.require_script(map(untagged, opening), name)
        output: TextIO = sys.stdout
        if args.output:
            path = stack.enter_context(replacing(args.output))
            output = stack.enter_context(path.open("w", encoding="utf-8", newline="\n"))
        for line in chain(opening, lines):
            print(format_inline(tagger.tag(untagged(line))), file=output)
