import json
import subprocess
import sys
from statistics import fmean

import jiwer
import pytest
import sacrebleu
from helpers import ENVIRONMENT, lowres, refusal, write

REFERENCES = ["the cat sat on the mat", "a dog ran far away from home", "it rains"]
HYPOTHESES = ["the cat sat on a mat", "a dog ran far away", "today it rains a lot"]


@pytest.fixture
def score(tmp_path):
    def run(references, hypotheses, *options, lang="xx"):
        files = write(tmp_path / "ref", references), write(tmp_path / "hyp", hypotheses)
        return json.loads(lowres("score", "--lang", lang, "--json", *options, "--ref", *files).out)[
            0
        ]

    return run


def test_scores_equal_their_libraries(score):
    scores = score(REFERENCES, HYPOTHESES)
    sentences = [
        sacrebleu.sentence_chrf(h, [r]).score for h, r in zip(HYPOTHESES, REFERENCES, strict=True)
    ]
    assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES]).score)
    assert scores["chrf"] == pytest.approx(sacrebleu.corpus_chrf(HYPOTHESES, [REFERENCES]).score)
    assert scores["mean_chrf"] == pytest.approx(fmean(sentences))
    assert scores["wer"] == pytest.approx(100 * jiwer.wer(REFERENCES, HYPOTHESES))


@pytest.mark.parametrize(
    ("lang", "sentence", "stop"), [("hi", "वह आज घर गया", "।"), ("ks", "سُہ گوو اَز گَرٕ", "۔")]
)
def test_a_space_before_the_stop_costs_nothing_except_by_sacrebleus_defaults(
    score, lang, sentence, stop
):
    references, hypotheses = [f"{sentence} {stop}"], [sentence + stop]
    assert score(references, hypotheses, lang=lang)["bleu"] == pytest.approx(100)
    published = sacrebleu.corpus_bleu(hypotheses, [references]).score
    assert score(references, hypotheses, "--sacrebleu-defaults")["bleu"] == pytest.approx(published)
    assert published < 70


def test_words_against_an_empty_reference_are_errors(score):
    assert score(["a b", ""], ["a b", "x"])["wer"] == 50


def test_odd_line_separators_do_not_end_a_line(score):
    assert score(["a\rb", "c\u2028d", "e\x85f"], ["a b", "c d", "e f"])["wer"] == 0


def test_mistakes_get_one_line(tmp_path):
    reference = ["score", "--lang", "en", "--ref", write(tmp_path / "ref", REFERENCES)]
    assert "has 3 lines but" in refusal(*reference, write(tmp_path / "short", HYPOTHESES[:2]))
    assert "absent: No such file" in refusal(*reference, tmp_path / "absent")
    assert "no metric 'blue'" in refusal(*reference, tmp_path / "ref", "--metrics", "blue")


@pytest.mark.parametrize("command", ["--help", "score --lang en --ref text text"])
def test_light_commands_do_not_import_torch(tmp_path, command):
    write(tmp_path / "text", REFERENCES)
    arguments = [sys.executable, "-X", "importtime", "-m", "fairseq_lowres", *command.split()]
    done = subprocess.run(
        arguments, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True, check=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "fairseq_lowres.cli" in imported
    assert "torch" not in imported
