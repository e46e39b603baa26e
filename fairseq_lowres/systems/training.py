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
from fairseq_lowres.preparation.loading import LoadedCorpus
from fairseq_lowres.preparation.settings import DataSettings, describe_request
from fairseq_lowres.systems.materials import Materials
from fairseq_lowres.systems.settings import TrainingSettings

if TYPE_CHECKING:
    from fairseq_lowres.systems.best.contest import Contest
    from fairseq_lowres.systems.smt.system import Smt

logger = logging.getLogger(__name__)

BEST_MINUTES = 27  # unless --minutes says otherwise
# The combination is tuned after the network is trained, in this share of the time.
COMBINING_SHARE = 0.06
# Both are then scored on valid, which takes this many times as long as for the statistical system.
NEURAL_SCORING_RATIO = 5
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

    def neural(self, stage: Path) -> dict[str, Any]:
        deadline = self._deadline if self._settings.minutes else None
        return self._network(self._materials.with_dictionary, deadline, stage)

    def _network(self, corpus: LoadedCorpus, deadline: float | None, stage: Path) -> dict[str, Any]:
        from fairseq_lowres.systems.neural.training import train_neural

        return train_neural(corpus, self._settings, deadline, self._folder, stage)

    def best(self, stage: Path) -> dict[str, Any]:
        from fairseq_lowres.systems.best.contest import Contest
        from fairseq_lowres.systems.best.tuning import add_styles

        materials, scratch = self._materials, self._folder.scratch
        contest = Contest(materials.valid)
        for name in ("rules", "smt"):
            place = scratch(name)
            seconds = contest.enter(name, place, [name], getattr(self, name)(place))
        smt, parts = self._smt, ["smt"]
        if materials.styles.any():
            logger.info("the corpus is written in %d styles", materials.styles.max() + 1)
            smt, parts, place = add_styles(smt, materials), ["smt", "styles"], scratch("styled")
            materials.codec.save(place)
            smt.save(place)
            seconds = contest.enter("smt with styles", place, parts, {})

        deadline = self._deadline - COMBINING_SHARE * self._seconds - NEURAL_SCORING_RATIO * seconds
        if deadline - time.monotonic() < MIN_NEURAL_SECONDS and not self._folder.holds_progress():
            logger.info("no time is left for a neural system")
        else:
            self._enter_network(contest, smt, place, parts, deadline)
        return contest.move_winner(stage)

    def _enter_network(
        self, contest: "Contest", smt: "Smt", place: Path, parts: list[str], deadline: float
    ) -> None:
        """Alone, and combined with `smt`, which is saved in `place`."""
        from fairseq_lowres.systems.best.tuning import combine
        from fairseq_lowres.systems.neural.engine import open_engine

        materials, neural = self._materials, self._folder.scratch("neural")
        ours = self._settings.arch.startswith("lowres_")  # fairseq's own take no factors
        corpus = materials.with_styles() if ours else materials.with_dictionary
        details = self._network(corpus, deadline, neural)
        contest.enter("neural", neural, ["neural"], details)

        codec = Codec.load(neural)
        tuning = materials.valid.for_tuning(codec)
        if tuning.is_large_enough:
            combined = self._folder.scratch("combined")
            for path in (*place.iterdir(), *neural.iterdir()):  # the network's codec serves both
                shutil.copyfile(path, combined / path.name)
            combine(codec, open_engine(neural, codec), smt, tuning).save(combined)
            contest.enter("combined", combined, [*parts, "neural"], details)
