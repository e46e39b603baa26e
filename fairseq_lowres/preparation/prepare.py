"""`lowres prepare`: read, clean, learn the codec, binarize."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fairseq_lowres.corpus.lines import write_lines
from fairseq_lowres.corpus.parallel import CorpusFiles
from fairseq_lowres.corpus.records import Pair, text_of
from fairseq_lowres.encoding.cleaning import Cleaner
from fairseq_lowres.encoding.codec import TEXT_FOLDER, Codec, copy_vocabulary, text_path
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.formats import format_inline
from fairseq_lowres.folders import DATA_KIND, MODEL_KIND, OutputFolder, read_manifest, verify_files
from fairseq_lowres.preparation.learning import learn_codec
from fairseq_lowres.preparation.reading import read_pairs, tag_files
from fairseq_lowres.preparation.settings import DataSettings, describe_request
from fairseq_lowres.preparation.splitting import hold_out
from fairseq_lowres.text.normalization import precomposed_habits
from fairseq_lowres.text.profiles import PROFILES, Profile

logger = logging.getLogger(__name__)


def prepare(corpora: dict[str, CorpusFiles], settings: DataSettings, out: Path) -> None:
    folder = OutputFolder(out, DATA_KIND, describe_request(corpora, settings))
    if folder.is_finished():
        return
    train = read_pairs(corpora["train"], settings.factors)
    factors = _name_factors(train, corpora["train"], settings)
    held_out = {
        split: read_pairs(files, factors) for split, files in corpora.items() if split != "train"
    }
    cleaner = Cleaner(settings.source_lang, settings.profile)
    wanted = dict(zip(("valid", "test"), settings.split[1:] or [None], strict=False))
    if missing := {split: percent for split, percent in wanted.items() if split not in held_out}:
        train, taken = hold_out(train, cleaner, missing)
        logger.info("held out %s from the training pairs", " and ".join(taken))
        held_out |= taken
    precomposed = precomposed_habits(pair.target for pair in train)
    train = _clean(train, cleaner, PROFILES[settings.profile])
    if not train:
        raise UserError(
            f"{corpora['train'].source}: no sentence pair is left to train on; add more"
        )

    # Imported late, so that a mistake in the files is reported without waiting for torch.
    from fairseq_lowres.preparation.binarizing import write_dictionaries, write_split

    with folder.building() as stage:
        codec, train = learn_codec(train, factors, precomposed, settings)
        codec.save(stage)
        write_dictionaries(stage, codec, train)
        write_split(stage, "train", codec, train)
        splits = {"train": {"pairs": len(train)}}
        splits |= {
            split: _write_held_out(stage, split, codec, pairs) for split, pairs in held_out.items()
        }
        folder.finish(stage, splits=splits)
    logger.info(
        "wrote %s: %s",
        out,
        ", ".join(f"{facts['pairs']:,} {name}" for name, facts in splits.items()),
    )


def prepare_like(model: Path, corpora: dict[str, CorpusFiles], out: Path) -> None:
    """Binarize held-out sets for an existing model, so that `fairseq-generate` can read them."""
    manifest = read_manifest(model, MODEL_KIND)
    verify_files(model, manifest)
    codec = Codec.load(model)
    factors = tuple(factor.name for factor in codec.factors)
    request = describe_request(corpora, DataSettings(codec.source_lang, codec.target_lang, factors))
    folder = OutputFolder(out, DATA_KIND, {"data": request["data"], "model": manifest["files"]})
    if folder.is_finished():
        return
    held_out = {split: read_pairs(files, factors) for split, files in corpora.items()}
    with folder.building() as stage:
        copy_vocabulary(codec, model, stage)
        splits = {
            split: _write_held_out(stage, split, codec, pairs) for split, pairs in held_out.items()
        }
        folder.finish(stage, splits=splits)


def _name_factors(
    train: Sequence[Pair], files: CorpusFiles, settings: DataSettings
) -> tuple[str, ...]:
    found = next((len(pair.source[0].tags) for pair in train if pair.source), 0)
    if settings.factors and not found:
        wanted = files.source.with_suffix(f".{settings.factors[0]}")
        raise UserError(
            f"{wanted} does not exist and {files.source} has no inline tags; supply one of them"
        )
    if settings.factors is None and not found and (unused := tag_files(files, ["pos"])):
        logger.info("%s is not used; add --factors pos if it tags the source", unused[0])
    return settings.factors or tuple(f"factor{at + 1}" if at else "pos" for at in range(found))


def _clean(pairs: Sequence[Pair], cleaner: Cleaner, profile: Profile) -> list[Pair]:
    kept = [pair for pair in map(cleaner.pair, pairs) if pair.source and pair.target]
    if len(kept) < len(pairs):
        logger.info("left out %d training pairs with an empty side", len(pairs) - len(kept))
    if limit := profile.max_words:
        short = [pair for pair in kept if max(len(pair.source), len(pair.target.split())) <= limit]
        logger.info("left out %d training pairs of over %d words", len(kept) - len(short), limit)
        kept = short
    if not profile.drop_duplicates:
        return kept
    distinct = {(text_of(pair.source), pair.target): pair for pair in kept}
    logger.info("left out %d duplicate training pairs", len(kept) - len(distinct))
    return list(distinct.values())


def _write_held_out(
    folder: Path, split: str, codec: Codec, pairs: Sequence[Pair]
) -> dict[str, Any]:
    from fairseq_lowres.preparation.binarizing import write_split

    def keep(name: str, lang: str, lines: Iterable[str]) -> None:
        write_lines(text_path(folder, name, lang), lines)

    (folder / TEXT_FOLDER).mkdir(exist_ok=True)
    keep(split, codec.source_lang, (text_of(pair.source) for pair in pairs))
    keep(split, codec.target_lang, (pair.target for pair in pairs))
    cleaned = [codec.cleaner.pair(pair) for pair in pairs]
    if codec.profile != "default":
        keep(f"{split}.cleaned", codec.target_lang, (pair.target for pair in cleaned))
    facts: dict[str, Any] = {"pairs": len(pairs)}
    if codec.factors:
        given = any(word.tags for pair in cleaned for word in pair.source)
        if given:
            keep(
                f"{split}.tagged", codec.source_lang, (format_inline(pair.source) for pair in pairs)
            )
        facts["tags"] = "given" if given else "predicted"
        logger.info("%s: tags %s", split, "as given" if given else "predicted by the CRF tagger")
        codec.warn_of_unknown_tags((pair.source for pair in cleaned), split)
    encoded = [
        Pair(
            codec.carrier.mask(codec.tag(pair.source)).sentence,
            codec.carrier.mask_pair(pair).target,
        )
        for pair in cleaned
    ]
    write_split(folder, split, codec, encoded)
    return facts
