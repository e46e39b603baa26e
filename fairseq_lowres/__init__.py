"""Machine translation for small corpora: a fairseq plugin and the `lowres` toolkit."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from fairseq_lowres.errors import UserError

if TYPE_CHECKING:
    from fairseq_lowres.encoding.translating import Translator

__version__ = "0.3.0"
__all__ = ["UserError", "load"]


def load(
    model: str | os.PathLike[str],
    *,
    beam: int | None = None,
    cpu: bool = False,
    int8: bool = False,
    context: bool = True,
) -> Translator:
    """Open a model folder. It runs on a GPU if there is one, unless `cpu` is set."""
    from fairseq_lowres.systems import load_translator

    return load_translator(model, beam=beam, cpu=cpu, int8=int8, context=context)
