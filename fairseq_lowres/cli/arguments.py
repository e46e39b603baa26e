"""Options that several commands share."""

import argparse
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_lowres.corpus.parallel import CorpusFiles, locate_corpus
from fairseq_lowres.errors import UserError
from fairseq_lowres.text.languages import find_language
from fairseq_lowres.text.profiles import PROFILES

if TYPE_CHECKING:
    from fairseq_lowres.preparation.settings import DataSettings

SPLITS = ("train", "valid", "test")


def positive_int(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def minutes(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return float(text)


def language_code(text: str) -> str:
    find_language(text)
    return text


def _factor_names(text: str) -> tuple[str, ...]:
    names = tuple(text.split(","))
    if len(set(names)) < len(names) or not all(re.fullmatch(r"\w+", name) for name in names):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a list of distinct names like pos,gender"
        )
    return () if text == "none" else names


def add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-s", "--source-lang", type=language_code, metavar="LANG", help="such as kn"
    )
    parser.add_argument(
        "-t", "--target-lang", type=language_code, metavar="LANG", help="such as tcy"
    )
    helps = (
        "two line-aligned files, source first, or the prefix they share",
        "likewise; held out from --train if not given",
        "likewise",
    )
    for split, text in zip(SPLITS, helps, strict=True):
        parser.add_argument(f"--{split}", nargs="+", type=Path, metavar="FILE", help=text)
    parser.add_argument(
        "--factors",
        type=_factor_names,
        metavar="NAMES",
        help="such as pos or pos,gender: read from train.pos and so on beside each source file, "
        "or inline as TAG|word. Inline tags are used even without this; `none` ignores them",
    )
    parser.add_argument(
        "--fuse-tags", action="store_true", help="treat TAG|word as one token; needs --whole-words"
    )
    units = parser.add_mutually_exclusive_group()
    units.add_argument(
        "--vocab-size",
        nargs="+",
        type=positive_int,
        default=(),
        metavar="N",
        help="BPE pieces: one joint size, or one for each side (default: by corpus size)",
    )
    units.add_argument("--whole-words", action="store_true", help="no subwords")
    parser.add_argument(
        "--profile", choices=PROFILES, default="default", help="a paper's own lossy cleaning"
    )


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--arch", default="lowres_transformer", help="default: %(default)s")
    parser.add_argument(
        "--minutes", type=minutes, metavar="N", help="bound the wall time of training"
    )
    parser.epilog = "What follows -- goes to fairseq-train, and wins over the defaults."


def corpora_from(
    args: argparse.Namespace, source_lang: str, target_lang: str
) -> dict[str, CorpusFiles]:
    given = {split: getattr(args, split) for split in SPLITS}
    return {
        split: locate_corpus(paths, source_lang, target_lang)
        for split, paths in given.items()
        if paths
    }


def data_settings_from(args: argparse.Namespace) -> "DataSettings":
    from fairseq_lowres.preparation.settings import DataSettings

    if not (args.source_lang and args.target_lang and args.train):
        raise UserError("-s, -t and --train are required")
    if args.source_lang == args.target_lang:
        raise UserError(
            f"-s and -t are both {args.target_lang}; give the two sides different codes"
        )
    if len(args.vocab_size) > 2:
        raise UserError("--vocab-size takes one size, or one for the source and one for the target")
    if args.fuse_tags and not args.whole_words:
        raise UserError("--fuse-tags needs --whole-words")
    return DataSettings(
        args.source_lang,
        args.target_lang,
        args.factors,
        args.fuse_tags,
        tuple(args.vocab_size),
        args.whole_words,
        args.profile,
        getattr(args, "split", ()),
    )
