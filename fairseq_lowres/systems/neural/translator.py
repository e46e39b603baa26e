"""A neural model folder as a `Translator`."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import torch
from omegaconf import OmegaConf

from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.errors import UserError
from fairseq_lowres.systems.neural.checkpoints import WEIGHTS_FILE, open_task, read_checkpoint
from fairseq_lowres.tasks.search import DEFAULT_BEAM
from fairseq_lowres.tasks.translating import translate_sentences


class NeuralTranslator:
    def __init__(self, folder: Path, beam: int | None, cpu: bool) -> None:
        if beam is not None and beam < 1:
            raise UserError(f"the beam must be at least 1, not {beam}")
        self._codec = Codec.load(folder)
        self.source_lang, self.target_lang = self._codec.source_lang, self._codec.target_lang
        self.factors = tuple(factor.name for factor in self._codec.factors)
        task = open_task(folder)
        checkpoint = read_checkpoint(folder / WEIGHTS_FILE, task)
        settings = checkpoint["cfg"]["model"]
        cfg = OmegaConf.create(settings) if isinstance(settings, dict) else settings
        model = task.build_model(cfg, from_checkpoint=True)
        model.load_state_dict(checkpoint["model"], model_cfg=cfg)
        model.to("cuda" if torch.cuda.is_available() and not cpu else "cpu")
        self._generator = task.build_generator([model], Namespace(beam=beam or DEFAULT_BEAM))
        self._dictionary = task.source_dictionary

    def translate(
        self, lines: Iterable[str], *, name: str = "input", first_line: int = 1
    ) -> list[str]:
        if isinstance(lines, str):
            raise TypeError("translate() takes a list of sentences, not one string")
        sentences = [
            self._codec.read(line, f"{name}, line {number}")
            for number, line in enumerate(lines, first_line)
        ]
        self._codec.warn_of_unknown_tags(sentences, name)
        with torch.inference_mode():
            return translate_sentences(sentences, self._codec, self._dictionary, self._generator)
