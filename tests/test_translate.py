import gzip
import json
import os
import resource
import select
import shutil
import subprocess
import sys
from itertools import cycle, islice

import pytest
import torch
from helpers import (
    ENVIRONMENT,
    detokenized,
    fairseq,
    load_checkpoint,
    lowres,
    read,
    refusal,
    strip_tags,
    write,
    write_corpus,
)

import fairseq_lowres
from fairseq_lowres.corpus.records import shared_word
from fairseq_lowres.translation.translator import CHUNK_LINES

SENTENCE, TRANSLATION = "ರಾಮನು ಇಂದು ಕಾಡಿಗೆ ಹೋಗುತ್ತಾನೆ", "ರಾಮೆ ಇನಿ ಕಾಡ್\u200cಗ್ ಪೋಪೆ"


@pytest.fixture(scope="module")
def translator(trained):
    return fairseq_lowres.load(trained.model)


def test_raw_text_is_translated_with_the_targets_joiners(translator):
    typed = SENTENCE.replace("ತ್ತ", "ತ್\u200dತ").replace(" ", "\xa0 ")
    assert translator.translate([SENTENCE, typed]) == [TRANSLATION] * 2
    with pytest.raises(TypeError, match="list of sentences"):
        translator.translate(SENTENCE)


def test_every_interface_gives_the_same_translations(trained, sample, translator):
    stock = [trained.data, "--path", trained.checkpoint]
    generated = detokenized(fairseq("generate", *stock).out)
    assert sum(map(str.__eq__, generated, read(sample / "test.tcy"))) >= 55
    assert (
        detokenized(fairseq("generate", *stock, "--post-process", "sentencepiece").out) == generated
    )
    for path in (
        sample / "test.kn",
        trained.data / "text/test.kn",
        trained.data / "segmented/test.kn",
    ):
        folder = [
            trained.model,
            "--path",
            trained.model / "model.pt",
            "--buffer-size",
            64,
            "--batch-size",
            16,
        ]
        assert detokenized(fairseq("interactive", *folder, "--input", path).out) == generated
    assert lowres("translate", trained.model, "-i", sample / "test.kn").lines == generated
    assert translator.translate(map(strip_tags, read(sample / "test.kn"))) == generated


@pytest.mark.parametrize("size", [1, 13])
@pytest.mark.parametrize(
    "options", [[], ["--post-process", "sentencepiece", "--nbest", 2, "--print-alignment"]]
)
def test_generate_and_collect_keep_every_line_in_order(
    trained, translator, sample, tmp_path, size, options
):
    # Whole sentences, as the network is unsure of parts of them and rounding decides a near tie.
    lines = map(strip_tags, read(sample / "test.kn"))
    lines = [f"<b>{SENTENCE}</b>", f"Mary {SENTENCE}", "", *lines][:size]
    test = write_corpus(tmp_path / "test", [(line, "ತ") for line in lines])
    lowres("prepare", "--like", trained.model, "--test", test, "--out", tmp_path / "bin")
    output = fairseq(
        "generate", tmp_path / "bin", "--path", trained.model / "model.pt", *options
    ).lines
    collected = lowres("collect", tmp_path / "bin", write(tmp_path / "generated", output)).lines
    if options:  # --print-alignment takes fairseq's own search, which is in float32
        translator = fairseq_lowres.load(trained.model, int8=False)
    translated = translator.translate(lines)
    assert collected[0] == translated[0] == f"<b>{TRANSLATION}</b>"
    # Where the network loses a name, `collect` puts it back, and `translate` may search on.
    assert all(line.count("Mary") == 1 for line in collected[1:2])
    assert collected[2:] == translated[2:]
    cut = write(tmp_path / "cut", [line for line in output if not line.startswith("H-0")])
    assert f"has {size - 1} translations" in refusal("collect", tmp_path / "bin", cut)


def test_empty_and_very_long_lines_keep_their_places(trained):
    lines = [SENTENCE, "", " ".join([SENTENCE] * 500), SENTENCE]
    expected = [TRANSLATION, "", " ".join([TRANSLATION] * 500), TRANSLATION]
    assert lowres("translate", trained.model, stdin="\n".join(lines)).lines == expected


def test_only_lf_and_crlf_end_a_line(trained):
    text = "\ufeff" + "\r\n".join(SENTENCE.replace(" ", space) for space in "\r\u2028\x85")
    assert lowres("translate", trained.model, stdin=text).lines == [TRANSLATION] * 3


@pytest.mark.parametrize(
    "unseen",
    ["₹", "👩\u200d🌾", "Mary", "31415", "https://a.example/?b=1&c", '"a" & b', ":", "<unk>"],
)
def test_unseen_text_reaches_the_output(translator, unseen):
    (translation,) = translator.translate([f"{SENTENCE} {unseen}"])
    assert unseen in translation
    assert not {"<unk>", "⁇", "\ufffc"} & set(translation.replace(unseen, "").split())


def test_unknown_tags_are_counted_and_half_tagged_lines_refused(trained, caplog):
    lowres("translate", trained.model, stdin="N__NNP|ರಾಮನು odd|ಇಂದು\nODD|ಇಂದು N__NNP|ರಾಮನು")
    assert "2 tags not seen in training" in caplog.text
    assert "line 2: 'ಇಂದು' lacks a tag" in refusal(
        "translate", trained.model, stdin="\nN_NNP|ರಾಮನು ಇಂದು"
    )


def test_a_failed_run_leaves_the_files_as_they_were(trained, tmp_path):
    output = write(tmp_path / "output", ["earlier"])
    (tmp_path / "input").write_bytes(b"fine\n\xff\n")
    assert "input, line 2" in refusal(
        "translate", trained.model, "-i", tmp_path / "input", "-o", output
    )
    assert "is the input file" in refusal("translate", trained.model, "-i", output, "-o", output)
    assert read(output) == ["earlier"]
    assert len(list(tmp_path.iterdir())) == 2


def test_a_killed_run_leaves_the_files_as_they_were(trained, tmp_path):
    output = write(tmp_path / "output", ["earlier"])
    command = [sys.executable, "-m", "fairseq_lowres", "translate", trained.model, "-o", output]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=ENVIRONMENT) as process:
        # A pipe holds far less, so some chunks are written by the time this returns.
        process.stdin.write(f"{SENTENCE}\n".encode() * 4 * CHUNK_LINES)
        process.stdin.flush()
        process.kill()
    assert (list(tmp_path.iterdir()), read(output)) == ([output], ["earlier"])


def test_a_full_disk_is_named_and_leaves_the_files_as_they_were(trained, tmp_path):
    output = write(tmp_path / "output", ["earlier"])
    done = subprocess.run(
        [sys.executable, "-m", "fairseq_lowres", "translate", trained.model, "-o", output],
        input=f"{SENTENCE}\n" * 500,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        env=ENVIRONMENT | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2 and f"{output}: " in message and "make room" in message
    assert (list(tmp_path.iterdir()), read(output)) == ([output], ["earlier"])


@pytest.mark.skipif(
    not os.access("/dev/full", os.W_OK), reason="needs a device that is always full"
)
def test_a_full_device_is_named(trained, tmp_path):
    source = write(tmp_path / "input", [SENTENCE])
    message = refusal("translate", trained.model, "-i", source, "-o", "/dev/full")
    assert "/dev/full: " in message and "make room" in message


def test_files_may_be_gzipped_or_pipes(trained, tmp_path):
    (tmp_path / "input.gz").write_bytes(gzip.compress(SENTENCE.encode()))
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        for name in ("pipe", "file"):
            lowres("translate", trained.model, "-i", tmp_path / "input.gz", "-o", tmp_path / name)
        assert pipe.read() == (tmp_path / "file").read_bytes() == f"{TRANSLATION}\n".encode()


def test_a_moved_model_works_without_torch_and_leaves_logging_alone(trained, sample, tmp_path):
    shutil.copytree(trained.model, tmp_path / "moved")
    write(tmp_path / "input", [*islice(cycle(read(sample / "train.kn")), CHUNK_LINES), SENTENCE])
    program = (
        "import sys; sys.modules['torch'] = sys.modules['numba'] = None; "
        "import fairseq_lowres, logging; lines = open('input', encoding='utf-8'); "
        "print(fairseq_lowres.load('moved').translate(lines)[-1], logging.root.handlers)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=ENVIRONMENT,
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.stdout, done.stderr) == (f"{TRANSLATION} []\n", "")


def test_damaged_and_newer_models_are_refused(trained, tmp_path):
    model = shutil.copytree(trained.model, tmp_path / "model")
    (model / "tagger0.crfsuite").write_bytes(b"lCRF")
    assert "tagger0.crfsuite is missing or damaged" in refusal("translate", model)
    manifest = json.loads((model / "manifest.json").read_bytes())
    (model / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    assert "newer" in refusal("translate", model)
    del manifest["format_version"]
    (model / "manifest.json").write_text(json.dumps(manifest))
    assert "manifest.json is damaged" in refusal("translate", model)
    assert "not a model folder" in refusal("translate", trained.data)


def test_a_checkpoint_carrying_code_is_refused(trained, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(load_checkpoint(trained.checkpoint) | {"extra": Payload()}, tmp_path / "bad.pt")
    assert "refused" in refusal(
        "pack", trained.data, tmp_path / "bad.pt", "--out", tmp_path / "model"
    )
    with pytest.raises(Exception, match="Weights only load failed"):
        fairseq("generate", trained.data, "--path", tmp_path / "bad.pt")
    assert not (tmp_path / "ran").exists()


def test_a_long_input_is_read_a_chunk_ahead_and_its_words_are_not_kept(translator, monkeypatch):
    monkeypatch.setattr("fairseq_lowres.translation.translator.CHUNK_LINES", 5)
    monkeypatch.setattr("fairseq_lowres.caches.MAX_STREAMED_WORDS", 10)
    lines = (str(number) for number in range(1000))
    chunks = translator.stream(lines, "input")
    assert next(chunks) == ["0", "1", "2", "3", "4"]
    assert next(lines) == "10"
    assert sum(map(len, chunks)) == 994
    assert shared_word.cache_info().currsize <= 10


def test_a_line_through_a_pipe_that_stays_open_is_answered_at_once(trained):
    command = [sys.executable, "-m", "fairseq_lowres", "translate", trained.model]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as process:
        for _ in range(2):
            process.stdin.write(f"{SENTENCE}\n".encode())
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.readline().decode() == f"{TRANSLATION}\n"
        process.stdin.write("N_NNP|ರಾಮನು ಇಂದು\n".encode())
        process.stdin.flush()
        assert process.wait(60) == 2
        assert b"line 3" in process.stderr.read()


def test_threads_and_forked_processes_share_a_translator(trained):
    program = f"""
import os, sys, fairseq_lowres
from concurrent.futures import ThreadPoolExecutor
translator = fairseq_lowres.load(sys.argv[1])
with ThreadPoolExecutor(4) as pool:
    assert list(pool.map(translator.translate, [[{SENTENCE!r}]] * 8)) == [[{TRANSLATION!r}]] * 8
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
print(*translator.translate([{SENTENCE!r}]))
"""
    command = [sys.executable, "-c", program, trained.model]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, timeout=120)
    assert done.stdout.decode() == f"{TRANSLATION}\n" * 2, done.stderr


def test_the_output_keeps_its_mode_and_is_never_the_redirected_input(trained, tmp_path):
    path = write(tmp_path / "text", [SENTENCE])
    path.chmod(0o640)
    command = [sys.executable, "-m", "fairseq_lowres", "translate", trained.model, "-o", path]
    with path.open("rb") as source:
        done = subprocess.run(command, stdin=source, env=ENVIRONMENT, capture_output=True)
    assert (done.returncode, read(path)) == (2, [SENTENCE])
    lowres("translate", trained.model, "-o", path, stdin=SENTENCE)
    assert (path.stat().st_mode & 0o777, read(path)) == (0o640, [TRANSLATION])


def test_one_word_with_a_bar_is_text(translator):
    assert translator.translate(["OK|CANCEL"]) == ["OK|CANCEL"]
