"""Running a converted pretrained model in CTranslate2, on a GPU if that can use one."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Never

import ctranslate2

from fairseq_lowres.models.decoding.ctranslate import CTranslate2Engine
from fairseq_lowres.models.decoding.engine import BeamSettings, Ids
from fairseq_lowres.parts.interface import DecodingOptions
from fairseq_lowres.parts.pretrained.frame import Frame
from fairseq_lowres.parts.pretrained.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BoundedBeam(BeamSettings):
    positions: int = 0  # that the model has

    def max_length(self, source: Ids) -> int:
        return min(super().max_length(source), self.positions - 1)


class PretrainedEngine(CTranslate2Engine):
    """Its targets begin with what the frame puts before them."""

    def __init__(
        self, folder: Path, vocabulary: Vocabulary, frame: Frame, options: DecodingOptions
    ) -> None:
        self._folder, self._cpu = folder, options.cpu
        self._prefix = list(map(str, frame.before_target))
        unwanted = vocabulary.special - {frame.end, *frame.before_target}
        self._suppressed = [[str(at)] for at in sorted(unwanted)]
        super().__init__(folder, [len(vocabulary.pieces)], options.int8, _no_fallback)

    def _open(self) -> ctranslate2.Translator:
        if not self._cpu and ctranslate2.get_cuda_device_count():
            self._cpu = True  # a forked process cannot use its parent's GPU
            try:
                with ThreadPoolExecutor(1) as aside:  # or it would limit torch's threads
                    return aside.submit(self._open_on_gpu).result()
            except RuntimeError as error:
                logger.warning("translating on the CPU, as CTranslate2 says: %s", error)
        return super()._open()

    def _open_on_gpu(self) -> ctranslate2.Translator:
        # T5's activations overflow float16.
        translator = ctranslate2.Translator(
            str(self._folder), "cuda", compute_type="float32", max_queued_batches=-1
        )
        # It looks for CUDA's libraries only when it first needs them.
        translator.translate_batch([["0"]], max_decoding_length=1)
        return translator


def _no_fallback() -> Never:
    raise AssertionError("the part cuts every sentence to the model's positions")
