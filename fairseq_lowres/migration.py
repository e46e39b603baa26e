"""Opening what earlier releases wrote. No other code knows of format versions 1 and 2.

An old folder is never changed, so it may be read-only, and its own release still opens it.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairseq_lowres.errors import UserError
from fairseq_lowres.files import naming_a_full_disk, read_json, write_json

FORMAT_VERSION = 4
# From this version on, only the arrays of a phrase model differ, and its reader takes both kinds.
_SAME_LAYOUT = 3

Json = dict[str, Any]

# For each folder of version 3, the old names of its files and their new ones.
_MOVES = {
    "parts/rules": {"units.json": "tokenizer.json", "rules.json": "scripts.json"},
    "parts/smt": {
        "units.json": "tokenizer.json",
        "phrases.json": "phrases.json",
        "phrases.npz": "phrases.npz",
        "speller.json": "characters.json",
        "speller.npz": "characters.npz",
    },
    "parts/neural": {
        name: name for name in ("symbols.json", "model.bin", "config.json", "*_vocabulary.json")
    },
    "styles": {
        "units.json": "tokenizer.json",
        "phrases.json": "vocabulary.json",
    },
}
# The other features of the rescoring were the statistical system's, under the same names.
_FEATURES = {
    "search": "smt.score",
    "draft_itself": "smt.missing",
    "network": "neural.log_prob",
    "pieces": "neural.pieces",
}


def require_known_version(path: Path, content: Json) -> None:
    if not isinstance(version := content.get("format_version"), int):
        raise UserError(f"{path} is damaged, as it has no format version; copy or build it again")
    if version > FORMAT_VERSION:
        raise UserError(f"{path.parent} comes from a newer fairseq_lowres; upgrade to open it")


def upgrade_codec(settings: Json) -> Json:
    if settings["format_version"] >= _SAME_LAYOUT:
        return settings
    protector = dict(settings["carrier"])
    renamed = {"protector": protector, "side_constraints": settings.get("styles", [])}
    # What was not learned then keeps a default that changes nothing.
    renamed["conventions"] = {"zero": protector.pop("target_zero")}
    return {"ignored_tags": []} | settings | renamed


@contextmanager
def upgraded_model(folder: Path, manifest: Json) -> Iterator[tuple[Path, Json]]:
    """The place of the model's `parts` and `styles`, and its manifest, in the current format.

    The codec and the files that users name have not moved.
    """
    if manifest["format_version"] >= _SAME_LAYOUT:
        yield folder, manifest
        return
    listed = manifest.get("parts", [manifest["system"]])
    parts = [name for name in listed if name != "styles"]
    passes = read_json(folder / "combination.json") if len(parts) > 1 else {}
    weights = {
        _FEATURES.get(name, f"smt.{name}"): weight
        for name, weight in passes.get("rescoring", {}).items()
    }
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        root = Path(temporary)
        with naming_a_full_disk(root):
            for name in listed:
                _copy(folder, root, name if name == "styles" else f"parts/{name}")
            if "smt" in parts:
                write_json(root / "parts/smt/settings.json", _smt_settings(folder, passes))
            if "styles" in listed:
                _convert_styles(folder, root, "smt" in parts)
        yield root, manifest | {"parts": parts, "styles": "styles" in listed, "weights": weights}


def _copy(folder: Path, root: Path, place: str) -> None:
    (root / place).mkdir(parents=True)
    for old, new in _MOVES[place].items():
        for path in folder.glob(old):
            shutil.copyfile(path, root / place / (path.name if new == old else new))


def _smt_settings(folder: Path, passes: Json) -> Json:
    """A combination kept weights of its own for the search."""
    old = read_json(folder / "smt.json")
    return {"weights": passes.get("search", old["weights"]), "unknown_words": old["guesser"]}


def _convert_styles(folder: Path, root: Path, has_smt: bool) -> None:
    """The styles of phrases were not counted, and every guess at a style was trusted in full."""
    import numpy as np

    with np.load(folder / "styles.npz") as file:
        old = dict(file)
    np.savez(root / "styles/ratios.npz", **old, trust=np.inf)
    if has_smt:
        none: Json = dict.fromkeys(("starts", "styles", "counts"), np.zeros(0, np.int32))
        np.savez(root / "parts/smt/styles.npz", target=old["target"], shares=old["shares"], **none)
