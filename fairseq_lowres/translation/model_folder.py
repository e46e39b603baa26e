"""A translator in a model folder."""

from pathlib import Path
from typing import Any

from fairseq_lowres.cores import both
from fairseq_lowres.corpus.store import Store
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.errors import UserError
from fairseq_lowres.files import fingerprint
from fairseq_lowres.folders import MODEL_KIND, read_manifest, verify_files
from fairseq_lowres.migration import upgraded_model
from fairseq_lowres.parts import PARTS, part_class
from fairseq_lowres.parts.interface import DecodingOptions, PartFolder
from fairseq_lowres.translation.combination import Combination
from fairseq_lowres.translation.translator import Translator

PARTS_FOLDER, STYLES_FOLDER = "parts", "styles"


def save_translator(translator: Translator, folder: Path) -> dict[str, Any]:
    """Returns what the manifest should say."""
    combination = translator.combination
    details: dict[str, Any] = {}
    translator.learned_codec.save(folder)
    for name, part in combination.parts.items():
        (own := folder / PARTS_FOLDER / name).mkdir(parents=True)
        part.save(PartFolder(own, folder))
        details |= part.details
    if translator.styles:
        (folder / STYLES_FOLDER).mkdir()
        translator.styles.save(folder / STYLES_FOLDER)
    return {
        "source_lang": translator.source_lang,
        "target_lang": translator.target_lang,
        "factors": translator.factors,
        "parts": list(combination.parts),
        "styles": bool(translator.styles),
        "weights": combination.weights,
        "confidence": translator.confidence_weights,
        **details,
    }


def load_translator(
    folder: Path, options: DecodingOptions, context: bool = True, style: str | None = None
) -> Translator:
    manifest = read_manifest(folder, MODEL_KIND)
    known = [name for name in manifest.get("parts", ()) if name in PARTS]
    both(lambda: list(map(part_class, known)), lambda: verify_files(folder, manifest))
    if options.beam is not None and options.beam < 1:
        raise UserError(f"the beam must be at least 1, not {options.beam}")
    options = options._replace(named=manifest["system"] in PARTS)
    codec, parts, styles = Codec.load(folder), {}, None
    with upgraded_model(folder, manifest) as (root, manifest):
        for name in manifest["parts"]:
            if name not in PARTS:
                raise UserError(f"{folder} has a part called {name}; upgrade to open it")
            own = PartFolder(root / PARTS_FOLDER / name, folder)
            parts[name] = part_class(name).load(own, codec, options)
        if manifest["styles"]:
            from fairseq_lowres.adaptation.styles import StyleClassifier

            styles = StyleClassifier.load(root / STYLES_FOLDER, codec)
    if style is not None:
        if not styles:
            raise UserError(f"{folder} has no styles; leave out --style")
        styles = styles.fixed(style)
    translator = Translator(codec, Combination(parts, manifest["weights"]), styles, context)
    translator.confidence_weights = manifest.get("confidence")
    translator.learner.keep_in(Store.of_model(folder.resolve()), fingerprint(manifest["files"]))
    return translator
