"""Fetch an openly licensed corpus into a DATA_DIR. Needs git."""

import argparse
from pathlib import Path

from fairseq_lowres.downloads.catalogue import OPEN_SETS
from fairseq_lowres.downloads.download import download
from fairseq_lowres.downloads.repository import GITHUB


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=OPEN_SETS)
    parser.add_argument("--out", type=Path, required=True, metavar="DATA_DIR")
    parser.add_argument("--server", default=GITHUB, metavar="URL", help="a mirror of %(default)s")


def run(args: argparse.Namespace) -> None:
    print(download(OPEN_SETS[args.name], args.server, args.out), end="")
