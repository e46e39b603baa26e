"""The task `factored_translation`: translation with any number of source factors."""

import logging
from argparse import ArgumentParser
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import utils
from fairseq.criterions import FairseqCriterion
from fairseq.data import Dictionary, LanguagePairDataset
from fairseq.models import BaseFairseqModel
from fairseq.optim import AMPOptimizer, FairseqOptimizer
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationTask

from fairseq_lowres.cores import keep_freed_memory
from fairseq_lowres.corpus.records import text_of
from fairseq_lowres.datasets.bpe_dropout import FlatSentences
from fairseq_lowres.datasets.dictionary import load_dictionary, make_encoder, vocabulary_fingerprint
from fairseq_lowres.datasets.held_out import with_text
from fairseq_lowres.datasets.splicing import FRAGMENTS_FILE
from fairseq_lowres.datasets.training_pairs import WEIGHTS_FILE, TrainingPairs
from fairseq_lowres.encoding.codec import CODEC_FILE, Codec
from fairseq_lowres.encoding.lengths import LENGTH_SLACK
from fairseq_lowres.encoding.passage import Passage
from fairseq_lowres.errors import UserError, exit_on_user_error
from fairseq_lowres.files import checksum, fingerprint
from fairseq_lowres.models.decoding.engine import DEFAULT_BEAM, BeamSettings, Engine
from fairseq_lowres.models.initialization import initialize_translations
from fairseq_lowres.tasks.config import FactoredTranslationConfig
from fairseq_lowres.tasks.generator import adapt_generator, engine_for
from fairseq_lowres.tasks.precision import check_precision, step_unscaled
from fairseq_lowres.tasks.raw_text import RawText
from fairseq_lowres.tasks.resuming import (
    early_stopping_state,
    repair_checkpoints,
    vocabulary_of,
    write_checkpoints_whole,
)
from fairseq_lowres.tasks.validation import SCORES, ValidationScores
from fairseq_lowres.text.subwords import Subwords

logger = logging.getLogger(__name__)

Sample = dict[str, Any]
StepResult = tuple[torch.Tensor, int, dict[str, Any]]


def _collate_share(dataset: LanguagePairDataset, share: slice, pairs: list[Sample]) -> Sample:
    return dataset.collater(pairs[share])


@register_task("factored_translation", dataclass=FactoredTranslationConfig)
class FactoredTranslationTask(TranslationTask):
    cfg: FactoredTranslationConfig

    def __init__(
        self, cfg: FactoredTranslationConfig, src_dict: Dictionary, tgt_dict: Dictionary
    ) -> None:
        super().__init__(cfg, src_dict, tgt_dict)
        self.folder = Path(utils.split_paths(cfg.data)[0])
        # Data binarized by fairseq alone has no codec, and is translated as stock fairseq would.
        self.codec = Codec.load(self.folder) if (self.folder / CODEC_FILE).exists() else None
        self.vocabulary = vocabulary_fingerprint(src_dict, tgt_dict)
        self._scores = ValidationScores(cfg.target_lang)
        self._training_pairs: TrainingPairs | None = None
        self._valid_engine: Callable[[], Engine] | None = None
        # Read once, as every step asks and the config is slow to answer.
        self._max_update, self._patience = cfg.max_update, cfg.patience

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        parser.set_defaults(beam=DEFAULT_BEAM)

    @classmethod
    def load_dictionary(cls, filename: str) -> Dictionary:
        return load_dictionary(Path(filename))

    @classmethod
    @exit_on_user_error()
    def setup_task(cls, cfg: FactoredTranslationConfig, **kwargs: Any) -> "FactoredTranslationTask":
        folder = Path(utils.split_paths(cfg.data)[0])
        if not folder.is_dir():
            raise UserError(f"{folder} is not a folder; name the one that `lowres prepare` wrote")
        if (folder / CODEC_FILE).exists():
            codec = Codec.load(folder)
            langs = codec.source_lang, codec.target_lang
            if (cfg.source_lang or langs[0], cfg.target_lang or langs[1]) != langs:
                raise UserError(
                    f"{folder} was prepared for {' to '.join(langs)}; prepare this direction"
                )
            cfg.source_lang, cfg.target_lang = langs
        return super().setup_task(cfg, **kwargs)

    # Data

    def _samples_subwords(self, split: str) -> bool:
        subwords = self.codec is not None and isinstance(self.codec.source_units, Subwords)
        return subwords and split == self.cfg.train_subset and self.cfg.subword_dropout > 0

    def has_sharded_data(self, split: str) -> bool:
        # This makes fairseq call `load_dataset` every epoch.
        spliced = split == self.cfg.train_subset and self.cfg.splice_ratio > 0
        drawn = spliced or self._samples_subwords(split) or self._is_weighted(split)
        return drawn or super().has_sharded_data(split)

    @exit_on_user_error()
    def load_dataset(
        self, split: str, epoch: int = 1, combine: bool = False, **kwargs: Any
    ) -> None:
        # `fairseq-generate` passes `task_cfg`, and wants no sampling even on the training set.
        generating = "task_cfg" in kwargs
        training = split == self.cfg.train_subset and not generating
        if not (training and self._training_pairs) or super().has_sharded_data(split):
            try:
                super().load_dataset(split, epoch, combine)
            except FileNotFoundError:
                raise UserError(
                    f"{self.folder} has no {split} set; see `lowres prepare`, and its --like"
                ) from None
            if training:
                dropout = self.cfg.subword_dropout * self._samples_subwords(split)
                self._training_pairs = TrainingPairs(
                    self.datasets[split],
                    dropout,
                    self.cfg.truncate,
                    self.cfg.splice_ratio,
                    self._fragments(split),
                    self._weights(split),
                )
        if training and self._training_pairs:
            self.datasets[split] = self._training_pairs.for_epoch(self.cfg.seed, epoch)
        elif not generating and self.cfg.valid_beam:
            self._attach_text(split)

    def _fragments(self, split: str) -> Any:
        if self.cfg.splice_ratio <= 0:
            return None
        if split != "train" or not (self.folder / FRAGMENTS_FILE).exists():
            raise UserError("--splice-ratio needs the train set of a folder from `lowres prepare`")
        return np.load(self.folder / FRAGMENTS_FILE)

    def _weights(self, split: str) -> Any:
        return np.loadtxt(self.folder / WEIGHTS_FILE, ndmin=1) if self._is_weighted(split) else None

    def _is_weighted(self, split: str) -> bool:
        return split == "train" and (self.folder / WEIGHTS_FILE).exists()

    def _attach_text(self, split: str) -> None:
        dataset = self.codec and with_text(self.datasets[split], self.folder, split, self.codec)
        if dataset:
            self.datasets[split] = dataset
            return
        problem = (
            f"{self.folder} lacks the real text of its {split} set, which `lowres prepare` keeps"
        )
        if self.cfg.best_checkpoint_metric in SCORES:
            raise UserError(f"{problem}; prepare it again or choose checkpoints by loss")
        logger.warning("%s, so there will be no BLEU or chrF", problem)

    @exit_on_user_error()
    def get_batch_iterator(self, dataset: LanguagePairDataset, **options: Any) -> Any:
        # With any other multiple, fairseq drops the sentences of a last, odd batch.
        options["required_batch_size_multiple"] = 1
        if not options.get("ignore_invalid_inputs"):
            # Every held-out sentence is translated, however long.
            options["max_positions"] = None
            if options.get("max_tokens"):
                options["max_tokens"] = max(options["max_tokens"], int(dataset.sizes.max()))
        elif self.cfg.split_batches and (shards := options.get("num_shards", 1)) > 1:
            share = slice(options["shard_id"], None, shards)
            whole = super().get_batch_iterator(
                dataset, **options | {"num_shards": 1, "shard_id": 0}
            )
            if len(whole.frozen_batches[0]) < shards:  # fairseq fills gaps with the first batch
                raise UserError(f"a batch is too small for {shards} processes; use fewer")
            whole.collate_fn = partial(_collate_share, dataset, share)
            return whole
        return super().get_batch_iterator(dataset, **options)

    # Training

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> BaseFairseqModel:
        # A decorator would hide `from_checkpoint` from fairseq, which looks at the signature.
        with exit_on_user_error():
            model = super().build_model(cfg, from_checkpoint)
        if not from_checkpoint and getattr(model, "guided_initialization", False):
            self._initialize_translations(model)
        return model

    def _initialize_translations(self, model: BaseFairseqModel) -> None:
        source, target = model.encoder.embedding.words.weight, model.decoder.embedding.weight
        aligned = self.cfg.train_subset == "train" and (self.folder / FRAGMENTS_FILE).exists()
        if aligned and source.size(1) == target.size(1):
            # SciPy is slow to import.
            from fairseq_lowres.datasets.piece_likeness import piece_likeness

            super().load_dataset("train")
            pairs = self.datasets.pop("train")
            sides = [FlatSentences.of(side) for side in (pairs.src, pairs.tgt)]
            tables = [source] if source is target else [source, target]
            fragments = np.load(self.folder / FRAGMENTS_FILE)
            initialize_translations(tables, piece_likeness(sides, fragments, [*map(len, tables)]))

    @exit_on_user_error()
    def build_criterion(self, cfg: Any, from_checkpoint: bool = False) -> FairseqCriterion:
        """The one hook that runs before a checkpoint is loaded, and in training only."""
        metric = self.cfg.best_checkpoint_metric
        if metric in (*SCORES, "accuracy") and not self.cfg.maximize_best_checkpoint_metric:
            raise UserError(f"a higher {metric} is better; add --maximize-best-checkpoint-metric")
        check_precision(self.cfg)
        keep_freed_memory()
        write_checkpoints_whole()
        repair_checkpoints(Path(self.cfg.save_dir))
        starts = self.cfg.finetune_from_model, self.cfg.continue_once, self.cfg.restore_file
        for path in starts:
            if path and vocabulary_of(path) not in (None, self.vocabulary):
                raise UserError(
                    f"{path} has another vocabulary than {self.folder}, so its embeddings stand "
                    "for other pieces; train without it, or on the data that it was trained on"
                )
        return super().build_criterion(cfg)

    def train_step(
        self,
        sample: Sample,
        model: BaseFairseqModel,
        criterion: FairseqCriterion,
        optimizer: FairseqOptimizer,
        update_num: int,
        ignore_grad: bool = False,
    ) -> StepResult:
        out_of_patience = 0 < self._patience <= early_stopping_state().get("num_runs", 0)
        if 0 < self._max_update <= update_num or out_of_patience:
            logger.info("this run had finished already, after %d updates", update_num)
            raise SystemExit(0)
        return super().train_step(sample, model, criterion, optimizer, update_num, ignore_grad)

    def optimizer_step(
        self, optimizer: FairseqOptimizer, model: BaseFairseqModel, update_num: int
    ) -> None:
        if isinstance(optimizer, AMPOptimizer):
            step_unscaled(optimizer)
        else:
            optimizer.step()

    def begin_valid_epoch(self, epoch: int, model: BaseFairseqModel) -> None:
        """Only here is the model free of the wrapper that several processes put around it."""
        self._valid_engine = cache(partial(engine_for, model, not self.cfg.no_int8))

    def valid_step(
        self, sample: Sample, model: BaseFairseqModel, criterion: FairseqCriterion
    ) -> StepResult:
        loss, sample_size, logged = super().valid_step(sample, model, criterion)
        if self.codec and self._valid_engine and "references" in sample:
            translations = self._translate(sample["sources"], self._valid_engine(), self.codec)
            logged |= self._scores.measure(translations, sample["references"])
        return loss, sample_size, logged

    def _translate(self, lines: list[str], engine: Engine, codec: Codec) -> list[str]:
        """As `lowres translate` would."""
        passage = Passage(lines, codec, "valid")
        sources = map(make_encoder(self.src_dict), map(codec.source_tokens, passage.sentences))
        settings = BeamSettings(self.cfg.valid_beam, codec.lengths.target_ratio, LENGTH_SLACK)
        found = engine.search(list(sources), settings)
        symbol, texts = self.tgt_dict.symbols.__getitem__, []
        for source, some in zip(passage.sentences, found, strict=True):
            own = (codec.network_text(map(symbol, one.ids), source) for one in some)
            texts.append(min(own, key=partial(codec.restorer.faults, text_of(source))))
        return passage.restore(texts)

    def reduce_metrics(
        self, logging_outputs: list[dict[str, Any]], criterion: FairseqCriterion
    ) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        self._scores.log(logging_outputs)

    # Checkpoints

    @cached_property
    def training_data(self) -> str:
        paths = sorted(self.folder.glob(f"{self.cfg.train_subset}.*.bin"))
        return fingerprint([self.vocabulary, *map(checksum, paths)])

    def state_dict(self) -> dict[str, Any]:
        return {"vocabulary": self.vocabulary}

    @exit_on_user_error()
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if state_dict.get("vocabulary", self.vocabulary) != self.vocabulary:
            raise UserError(
                f"the checkpoint has another vocabulary than {self.folder}; name its own data"
            )

    def get_checkpoint_dict(self) -> dict[str, Any]:
        state = {
            "training_data": self.training_data,
            "early_stopping": dict(early_stopping_state()),
        }
        return {type(self).__name__: state}

    @exit_on_user_error()
    def set_checkpoint_dict(self, state: dict[str, Any]) -> None:
        if state["training_data"] != self.training_data:
            raise UserError(
                f"{self.cfg.save_dir} holds a run on other data than {self.folder}; "
                "name another --save-dir, with --finetune-from-model to go on from that run"
            )
        if not (self.cfg.reset_optimizer or self.cfg.reset_meters):
            early_stopping_state().update(state["early_stopping"])

    # Decoding

    def build_generator(self, models: list[BaseFairseqModel], args: Any, **options: Any) -> Any:
        generator = super().build_generator(models, args, **options)
        return adapt_generator(
            generator, self.codec, getattr(args, "nbest", 1), not self.cfg.no_int8
        )

    def build_bpe(self, args: Any) -> Any:
        chosen = super().build_bpe(args)
        if chosen is None and self.codec:
            return RawText(self.codec, already_joined=self.cfg.post_process is not None)
        return chosen
