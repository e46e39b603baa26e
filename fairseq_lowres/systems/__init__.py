"""Translation systems behind one protocol, and opening a model folder."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from fairseq_lowres.errors import UserError
from fairseq_lowres.folders import MODEL_KIND, read_manifest, verify_files


class Translator(Protocol):
    source_lang: str
    target_lang: str
    factors: tuple[str, ...]

    def translate(
        self, lines: Iterable[str], *, name: str = "input", first_line: int = 1
    ) -> list[str]:
        """One translation for each line, in order. `name` and `first_line` are for messages."""
        ...


def load_translator(
    model: str | os.PathLike[str], beam: int | None = None, cpu: bool = False
) -> Translator:
    folder = Path(model)
    manifest = read_manifest(folder, MODEL_KIND)
    verify_files(folder, manifest)
    if manifest["system"] != "neural":
        raise UserError(f"{folder} holds a {manifest['system']} system; upgrade to open it")

    # Importing fairseq turns on debug logging for the whole program, unless a handler is there.
    guard = logging.NullHandler()
    logging.root.addHandler(guard)
    try:
        from fairseq_lowres.systems.neural.translator import NeuralTranslator
    finally:
        logging.root.removeHandler(guard)

    return NeuralTranslator(folder, beam, cpu)
