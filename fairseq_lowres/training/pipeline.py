"""`lowres train`: any system, from users' files to a model folder."""

import logging
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.corpus.records import text_of
from fairseq_lowres.encoding.word_tokens import join_tokens
from fairseq_lowres.folders import MODEL_KIND, OutputFolder
from fairseq_lowres.parts import PARTS
from fairseq_lowres.parts.interface import Part
from fairseq_lowres.parts.job import TrainingJob, TrainingSettings
from fairseq_lowres.parts.rules.syntax import read_rules
from fairseq_lowres.preparation.settings import DataSettings, describe_request
from fairseq_lowres.preparation.training_data import AUDIT_FOLDER, TrainingData
from fairseq_lowres.training.calibration import calibrate
from fairseq_lowres.training.selection import Scores, scores_of, train_best, valid_scores
from fairseq_lowres.translation.combination import Combination
from fairseq_lowres.translation.model_folder import save_translator
from fairseq_lowres.translation.translator import Translator

logger = logging.getLogger(__name__)


def train(
    corpora: dict[str, Corpus], reading: DataSettings, settings: TrainingSettings, out: Path
) -> None:
    started, system = time.monotonic(), settings.system
    # A finished model may be scored on another test set, unless one was held out of its corpus.
    deciding = {name: corpus for name, corpus in corpora.items() if name != "test" or reading.split}
    request = describe_request(deciding, reading) | settings.describe()
    folder = OutputFolder(out, MODEL_KIND, request)
    if folder.is_finished():
        return
    with folder.building() as stage:
        data = _read(corpora, reading, settings)
        data.save_audit(stage)

        def alone(part: Part) -> Translator:
            return Translator(part.codec, Combination({system: part}))

        deadline = started + 60 * settings.minutes if settings.minutes else None
        job = TrainingJob(
            data, settings, folder, lambda part: sum(valid_scores(alone(part), data)), deadline
        )
        job = _with_other_data(job)
        data = job.data
        details: dict[str, Any] = {}
        if system in PARTS:
            translator, scores = alone(job.train(system)), None
        else:
            translator, scores, details = train_best(job, started)
        if data.valid:
            _log_scores(translator, data, scores or valid_scores(translator, data))
            calibrate(translator, data.valid)
        details |= save_translator(translator, stage)
        folder.finish(stage, **{"system": system, "seed": settings.seed} | details)
    logger.info("wrote %s; what cleaning found is in %s", out, out / AUDIT_FOLDER)


def _with_other_data(job: TrainingJob) -> TrainingJob:
    if len(job.data.sources) == 1 and not (job.settings.related or job.data.monolingual):
        return job
    # These need Numba, which is slow to import.
    from fairseq_lowres.training.synthesis import add_related, back_translate
    from fairseq_lowres.training.weighting import weigh_sources

    job = replace(job, weights=weigh_sources(job.data))
    if job.settings.related:
        job = add_related(job)
    return replace(job, back_translations=partial(back_translate, job))


def _log_scores(translator: Translator, data: TrainingData, scores: Scores) -> None:
    copied = scores_of([text_of(pair.source) for pair in data.valid], data, translator.target_lang)
    logger.info("valid BLEU %.2f, chrF %.2f; copying the source gets %.2f, %.2f", *scores, *copied)
    if sum(scores) <= sum(copied):
        logger.warning("this model is no better than copying; give it more pairs or more time")


def _read(
    corpora: dict[str, Corpus], reading: DataSettings, settings: TrainingSettings
) -> TrainingData:
    rules = [rule for path in settings.rules for rule in read_rules(path, reading.source_lang)]
    examples = [(join_tokens(rule.source), join_tokens(rule.target)) for rule in rules]
    subwords = bool(reading.vocab_size) and settings.system == "smt"
    return TrainingData(
        corpora, reading, settings.dictionary, examples, subwords, settings.monolingual
    )
