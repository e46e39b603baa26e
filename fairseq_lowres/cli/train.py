"""Train a translator from a parallel corpus."""

import argparse
from pathlib import Path

from fairseq_lowres.cli.arguments import (
    add_corpus_arguments,
    add_training_arguments,
    corpora_from,
    data_settings_from,
)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**31 - 1}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add_training_arguments(parser)
    parser.add_argument("--system", choices=["neural"], default="neural")
    parser.add_argument("--seed", type=_seed, default=1)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL")


def run(args: argparse.Namespace) -> None:
    from fairseq_lowres.corpus.records import text_of
    from fairseq_lowres.evaluation.scoring import Scorer
    from fairseq_lowres.evaluation.table import format_table
    from fairseq_lowres.factors.formats import format_inline
    from fairseq_lowres.preparation.reading import read_pairs
    from fairseq_lowres.systems import load_translator
    from fairseq_lowres.systems.neural.training import TrainingSettings, train

    data = data_settings_from(args)
    corpora = corpora_from(args, data.source_lang, data.target_lang)
    test_files = corpora.pop("test", None)
    if test_files:
        read_pairs(test_files, data.factors)  # a mistake should not wait for the end of training
    train(
        corpora,
        data,
        TrainingSettings(args.arch, args.seed, args.minutes, tuple(args.fairseq_options)),
        args.out,
    )
    if test_files:
        translator = load_translator(args.out)
        test = read_pairs(test_files, translator.factors)
        outputs = {
            "copy the source": [text_of(pair.source) for pair in test],
            str(args.out): translator.translate(
                (format_inline(pair.source) for pair in test), name=str(test_files)
            ),
        }
        scorer, references = Scorer(data.target_lang), [pair.target for pair in test]
        print(
            format_table(
                ((name, scorer.score(lines, references)) for name, lines in outputs.items()), scorer
            )
        )
