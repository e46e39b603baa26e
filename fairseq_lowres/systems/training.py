"""`lowres train`: any system, from users' files to a model folder."""

import logging
import shutil
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.folders import MODEL_KIND, OutputFolder
from fairseq_lowres.preparation.settings import DataSettings, describe_request
from fairseq_lowres.systems import open_system
from fairseq_lowres.systems.materials import Materials
from fairseq_lowres.systems.settings import TrainingSettings

if TYPE_CHECKING:
    from fairseq_lowres.systems.smt.system import Smt

logger = logging.getLogger(__name__)

BEST_MINUTES = 27  # unless --minutes says otherwise
# The combination is tuned after the network is trained, in this share of the time.
COMBINING_SHARE = 0.08
MIN_NEURAL_SECONDS = 30


def train(
    corpora: dict[str, Corpus], data: DataSettings, settings: TrainingSettings, out: Path
) -> None:
    started = time.monotonic()
    # A finished model may be scored on another test set, unless one was held out of its corpus.
    deciding = {split: corpus for split, corpus in corpora.items() if split != "test" or data.split}
    folder = OutputFolder(out, MODEL_KIND, describe_request(deciding, data) | settings.describe())
    if folder.is_finished():
        return
    with folder.building() as stage:
        materials = Materials(corpora, data, settings)
        materials.save_audit(stage)
        details = getattr(_Run(materials, settings, folder, started), settings.system)(stage)
        languages = {"source_lang": data.source_lang, "target_lang": data.target_lang}
        common = {**languages, "factors": [], "seed": settings.seed}
        folder.finish(stage, **common | details | {"system": settings.system})
    logger.info("wrote %s", out)


class _Run:
    """A method for each system, which fills a folder and returns what its manifest should say."""

    def __init__(
        self, materials: Materials, settings: TrainingSettings, folder: OutputFolder, started: float
    ) -> None:
        self._materials, self._settings, self._folder = materials, settings, folder
        self._seconds = 60 * (settings.minutes or BEST_MINUTES)
        self._deadline = started + self._seconds

    def rules(self, stage: Path) -> dict[str, Any]:
        from fairseq_lowres.systems.rules.training import train_rules

        train_rules(self._materials, self._settings, stage)
        return {}

    @cached_property
    def _smt(self) -> "Smt":
        from fairseq_lowres.systems.smt.training import train_smt

        return train_smt(
            self._materials, self._settings, self._deadline if self._settings.minutes else None
        )

    def smt(self, stage: Path) -> dict[str, Any]:
        self._materials.codec.save(stage)
        self._smt.save(stage)
        return {}

    def neural(self, stage: Path, reserve: float = 0) -> dict[str, Any]:
        from fairseq_lowres.systems.neural.training import train_neural

        deadline = self._deadline - reserve if self._settings.minutes or reserve else None
        return train_neural(
            self._materials.with_dictionary, self._settings, deadline, self._folder, stage
        )

    def best(self, stage: Path) -> dict[str, Any]:
        from fairseq_lowres.systems.best.training import COMBINED, choose_system

        places = {name: self._folder.scratch(name) for name in ("rules", "smt", "neural")}
        details = {"rules": self.rules(places["rules"]), "smt": self.smt(places["smt"])}
        reserve = COMBINING_SHARE * self._seconds
        left = self._deadline - reserve - time.monotonic()
        if left > MIN_NEURAL_SECONDS or self._folder.holds_progress():
            details["neural"] = self.neural(places["neural"], reserve)
        else:
            logger.info("no time is left for a neural system")
        parts = {name: [name] for name in details}
        if "neural" in details and (combined := self._combine(places["smt"], places["neural"])):
            places[COMBINED], details[COMBINED] = combined, details["neural"]
            parts[COMBINED] = ["smt", "neural"]
        scores = {}
        for name, own in parts.items():
            scores[name] = self._materials.valid.score(open_system(places[name], own))
            logger.info("%s: valid BLEU %.2f, chrF %.2f", name, *scores[name])
        chosen = choose_system(scores)
        logger.info("using %s", " and ".join(parts[chosen]))
        for entry in places[chosen].iterdir():
            entry.replace(stage / entry.name)
        valid = {name: {"bleu": bleu, "chrf": chrf} for name, (bleu, chrf) in scores.items()}
        return details[chosen] | {"parts": parts[chosen], "valid": valid}

    def _combine(self, smt: Path, neural: Path) -> Path | None:
        from fairseq_lowres.systems.best.training import COMBINED, combine
        from fairseq_lowres.systems.neural.engine import open_engine

        codec = Codec.load(neural)
        tuning = self._materials.valid.for_tuning(codec)
        if not tuning.is_large_enough:
            return None
        place = self._folder.scratch(COMBINED)
        for part in (smt, neural):  # the network's codec serves both
            shutil.copytree(part, place, dirs_exist_ok=True)
        combine(codec, open_engine(neural, codec), self._smt, tuning).save(place)
        return place
