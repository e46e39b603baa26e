"""Words whose full stop ends no sentence, from the lists of Moses."""

from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path
from typing import cast

from fairseq_lowres.text.languages import codes_of, find_language
from fairseq_lowres.text.normalization import fold

# For a language without a list. Those of India are titles and the names of letters, which
# hold for every language in the same script.
_STAND_INS = ("en", "bn", "gu", "hi", "kn", "ml", "or", "pa", "ta", "te")
_LISTS_FILE = "_data_nonbreaking_prefixes.py"
_OPENING = "\"'“‘„«([¿¡"


@cache
def _abbreviations(lang: str) -> dict[str, bool]:
    """Each with whether it counts only before a number, as `Art.` does."""
    # Importing the package would take half a second, for a tokenizer that is not wanted here.
    package = cast(ModuleSpec, find_spec("sacremoses")).origin
    lists = run_path(str(Path(str(package)).with_name(_LISTS_FILE)))["NONBREAKING_PREFIXES"]
    texts = {name.removeprefix("nonbreaking_prefix."): text for name, text in lists.items()}
    codes = [code for code in codes_of(lang) if code in texts] or _STAND_INS
    entries = (line.strip() for code in codes for line in texts[code].splitlines())
    return {
        fold(entry.split()[0], find_language(lang)) + ".": "#NUMERIC_ONLY#" in entry
        for entry in entries
        if entry and not entry.startswith("#")
    }


def is_abbreviation(word: str, following: str, lang: str) -> bool:
    """The words have been cleaned."""
    if not word.endswith("."):
        return False
    needs_number = _abbreviations(lang).get(word.lstrip(_OPENING))
    return needs_number is not None and (not needs_number or following[:1].isdigit())
