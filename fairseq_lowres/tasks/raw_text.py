"""Lets `fairseq-interactive` read, and it and `fairseq-generate` print, ordinary text."""

from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.errors import exit_on_user_error
from fairseq_lowres.text.subwords import WORD_START


class RawText:
    """Stands where fairseq expects its `--bpe`."""

    def __init__(self, codec: Codec, already_joined: bool) -> None:
        self._codec = codec
        self._already_joined = already_joined

    @exit_on_user_error()
    def encode(self, line: str) -> str:
        if WORD_START in line:
            return line  # segmented already
        tokens, _ = self._codec.encode(self._codec.read(line, "input"))
        return " ".join(tokens)

    def decode(self, tokens: str) -> str:
        return tokens if self._already_joined else self._codec.join(tokens.split())
