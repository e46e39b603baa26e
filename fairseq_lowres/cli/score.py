"""Score translations against a reference."""

import argparse
import json
from pathlib import Path

from fairseq_lowres.cli.arguments import language_code
from fairseq_lowres.corpus.lines import read_aligned
from fairseq_lowres.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("hypotheses", nargs="+", type=Path, metavar="HYP")
    parser.add_argument("--lang", required=True, type=language_code, help="of the translations")
    parser.add_argument("--ref", required=True, type=Path, metavar="FILE")
    parser.add_argument(
        "--metrics", metavar="NAMES", help="some of bleu,chrf,mean_chrf,wer (default: all)"
    )
    parser.add_argument(
        "--sacrebleu-defaults",
        action="store_true",
        help="no normalisation and the 13a tokeniser, to compare with published figures",
    )
    parser.add_argument("--json", action="store_true")


def run(args: argparse.Namespace) -> None:
    from fairseq_lowres.evaluation.metrics import METRICS as COLUMNS
    from fairseq_lowres.evaluation.scoring import Scorer
    from fairseq_lowres.evaluation.table import format_table

    columns = args.metrics.split(",") if args.metrics else list(COLUMNS)
    if unknown := [name for name in columns if name not in COLUMNS]:
        raise UserError(f"there is no metric {unknown[0]!r}; choose from {','.join(COLUMNS)}")
    references, *systems = read_aligned(args.ref, *args.hypotheses)
    if not any(line.strip() for line in references):
        raise UserError(f"{args.ref} is empty; there is nothing to score against")
    scorer = Scorer(args.lang, columns, args.sacrebleu_defaults)
    rows = [
        (str(path), scorer.score(lines, references))
        for path, lines in zip(args.hypotheses, systems, strict=True)
    ]
    if args.json:
        results = [
            {"system": name, **scores, "signatures": scorer.signatures()} for name, scores in rows
        ]
        print(json.dumps(results, ensure_ascii=False, indent=1))
    else:
        print(format_table(rows, scorer))
