"""Translation systems, and opening a model folder."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_lowres.errors import UserError
from fairseq_lowres.folders import MODEL_KIND, read_manifest, verify_files
from fairseq_lowres.systems.neural import ARRAYS_FILE

if TYPE_CHECKING:
    from fairseq_lowres.encoding.translating import Translator


def load_translator(
    model: str | os.PathLike[str],
    beam: int | None = None,
    cpu: bool = False,
    int8: bool = False,
    context: bool = True,
) -> Translator:
    folder = Path(model)
    manifest = read_manifest(folder, MODEL_KIND)
    verify_files(folder, manifest)
    if beam is not None and beam < 1:
        raise UserError(f"the beam must be at least 1, not {beam}")
    if int8 and ARRAYS_FILE not in manifest["files"]:
        raise UserError(f"{folder} holds no Transformer; only those run in 8 bits")
    parts = manifest.get("parts", [manifest["system"]])
    return open_system(folder, parts, beam, cpu, int8, context)


def open_system(
    folder: Path,
    parts: list[str],
    beam: int | None = None,
    cpu: bool = False,
    int8: bool = False,
    context: bool = True,
) -> Translator:
    """Each imports only what it needs, as torch and Numba are slow to import."""
    from fairseq_lowres.encoding.codec import Codec
    from fairseq_lowres.encoding.translating import Translator

    if parts == ["neural"]:
        from fairseq_lowres.systems.neural.translator import NeuralTranslator

        return NeuralTranslator(folder, beam, cpu, int8)
    codec = Codec.load(folder)
    if parts == ["rules"]:
        from fairseq_lowres.systems.rules.folder import RuleTranslator

        return RuleTranslator.load(folder, codec)
    if "smt" not in parts or set(parts) - {"smt", "styles", "neural"}:
        raise UserError(f"{folder} holds a {' and '.join(parts)} system; upgrade to open it")
    from fairseq_lowres.systems.smt.system import Smt

    if "neural" not in parts:
        return Translator(codec, Smt.load(folder, codec, beam, context))
    from fairseq_lowres.systems.best.combination import Combination
    from fairseq_lowres.systems.neural.engine import open_engine

    engine, smt = (
        open_engine(folder, codec, beam, cpu, int8),
        Smt.load(folder, codec, None, context),
    )
    return Translator(codec, Combination.load(folder, codec, engine, smt))
