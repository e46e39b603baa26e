import io
import logging
import re
import subprocess
import sys

import pytest
from helpers import ENVIRONMENT, babbled_pairs, corpus_options, write, write_corpus

from fairseq_lowres.cli import main


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_long_steps_show_the_time_left_on_a_terminal_only(tmp_path, monkeypatch, stream):
    write_corpus(tmp_path / "train", pairs := babbled_pairs(300))
    model, text = tmp_path / "model", write(tmp_path / "text", [source for source, _ in pairs])
    monkeypatch.setattr("fairseq_lowres.progress.DELAY_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", shown := stream())
    monkeypatch.setattr(logging.root, "handlers", [logging.NullHandler()])
    for command in (
        ["train", *corpus_options(tmp_path, ["train"]), "--system", "smt", "--out", model],
        ["translate", model, "-i", text, "-o", tmp_path / "output"],
    ):
        main(list(map(str, command)))
    steps = set(re.findall(r"\r([^\r]+): +0%[^\r]+ left", shown.getvalue()))
    wanted = {"checking the pairs", "aligning words", "counting phrases", f"translating {text}"}
    assert steps >= wanted if stream is Terminal else not shown.getvalue()


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    program = """
import logging, numpy
from fairseq_lowres.arrays.hashing import build_slots
logging.basicConfig(level=logging.INFO)
print(sorted(build_slots(numpy.arange(2), 2))[-2:] == [0, 1])"""
    environment = ENVIRONMENT | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [
        subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
        for _ in range(2)
    ]
    assert [run.stdout.strip() for run in runs] == [b"True"] * 2
    assert [run.stderr.count(b"compiling for this machine") for run in runs] == [1, 0]
