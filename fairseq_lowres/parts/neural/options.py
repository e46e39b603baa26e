"""Reading `fairseq-train`'s options inside our own process."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import NoReturn

from fairseq import options

import fairseq_lowres.tasks  # noqa: F401
from fairseq_lowres.errors import UserError


def parse_training_options(arguments: Sequence[str]) -> Namespace:
    def refuse(message: str) -> NoReturn:
        raise UserError(f"fairseq-train: {message.partition(' (choose from')[0]}")

    parser = options.get_training_parser()
    parser.error = refuse
    return options.parse_args_and_arch(parser, list(arguments))


def as_flags(settings: Mapping[str, object]) -> list[str]:
    return [
        word
        for name, value in settings.items()
        for word in [f"--{name}", str(value)][: 1 if value is True else 2]
    ]
