import json
import os
from collections import Counter

import pycrfsuite
import pytest
from helpers import (
    corpus_options,
    fairseq_train,
    lowres,
    read,
    refusal,
    strip_tags,
    write,
    write_corpus,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_lowres.corpus.records import Word
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.classes import WordClasses
from fairseq_lowres.factors.formats import format_inline, untagged
from fairseq_lowres.factors.treebanks import read_treebank

LANGS = ["-s", "kn", "-t", "tcy"]
# The samples are model-written.
CHUNKED = """<Sentence id='1'>
1\t((\tNP\t<fs name='NP'>
1.1\trAma\tN__NNP\t<fs af='rAma,n,m,sg,3,o,0,0' name='राम'>
1.2\tko\tPSP\t<fs name='को' posn='20'>
\t))
2\t((\tNULL__VGF\t<fs name='NULL__VGF'>
2.1\tNULL\tVM\t<fs name='NULL'>
2.2\t))
3\t((\tNP\t<fs name='NP2'>
3.1\tjI8\tN_NNP\t<fs name="जी8">
3.2\tko\tPSP\t<fs name=को2>
3.3\t12\tQC\t<fs name='12'>
\t))
</Sentence>"""
CONLLU = """# text = Vamos al mar
1 Vamos ir VERB v Mood=Imp|Number=Plur 0 root _ _
2-3 al _ _ _ _ _ _ _ _
2 a a ADP s _ 4 case _ _
3 el el DET d Number=Sing 4 det _ _
3.1 va ir VERB v _ _ _ _ _
4 mar mar NOUN n Number=Sing 1 obl _ _""".replace(" ", "\t")


def treebank(folder, content, factors=("pos",)):
    return list(map(format_inline, read_treebank(write(folder / "bank", [content]), factors)))


def test_chunked_ssf_gives_its_devanagari_words_without_null_nodes(tmp_path):
    assert treebank(tmp_path, CHUNKED) == ["N_NNP|राम PSP|को N_NNP|जी8 PSP|को QC|12"]


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        (["pos"], "VERB|Vamos ADP+DET|al NOUN|mar"),
        (["xpos", "number"], "v|Plur|Vamos s+d|_+Sing|al n|Sing|mar"),
        (["feats"], "Mood=Imp,Number=Plur|Vamos _+Number=Sing|al Number=Sing|mar"),
    ],
)
def test_conllu_gives_the_words_of_raw_text(tmp_path, factors, expected):
    assert treebank(tmp_path, CONLLU, factors) == [expected]


@pytest.mark.parametrize(
    ("content", "factors", "message"),
    [
        (CONLLU + "\n5\tcut\toff", ["pos"], "line 8: not a CoNLL-U token"),
        (CONLLU, ["gender"], "no gender tags"),
        (CHUNKED + "\nstray words", ["pos"], "line 15: not an SSF node"),
        (CHUNKED, ["pos", "gender"], "one tag for each word"),
        ("N|m|a", ["pos"], "2 tags on a word"),
        ("plain text", ["pos"], "not SSF, CoNLL-U or"),
    ],
)
def test_a_broken_treebank_is_refused(tmp_path, content, factors, message):
    with pytest.raises(UserError, match=message):
        treebank(tmp_path, content, factors)


words = st.builds(
    Word, st.text("कa1_#<'\".-", min_size=1, max_size=3), st.tuples(st.sampled_from(["NN", "V_VM"]))
)


@settings(max_examples=60)
@given(
    st.lists(st.lists(words, min_size=1, max_size=3), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_three_forms_are_read_alike(tmp_path_factory, sentences, newline):
    ssf, conllu = [], []
    for sentence in sentences:
        numbered = [(at, text, tag) for at, (text, (tag,)) in enumerate(sentence, 1)]
        ssf += [
            "<Sentence>",
            *(f"{at}\t{text}\t{tag}" for at, text, tag in numbered),
            "</Sentence>",
        ]
        conllu += [*(f"{at}\t{text}\t_\t{tag}" + "\t_" * 6 for at, text, tag in numbered), ""]
    inline = list(map(format_inline, sentences))
    for lines in (ssf, conllu, inline):
        assert treebank(tmp_path_factory.getbasetemp(), "\ufeff" + newline.join(lines)) == inline


@pytest.fixture(scope="module")
def tagger(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagger")
    lowres("tag", "train", sample / "train.kn", "--out", folder)
    return folder


@pytest.fixture(scope="module")
def raw(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    for path in sample.iterdir():
        write(folder / path.name, map(strip_tags, read(path)))
    return folder


def test_the_tagger_beats_the_baseline_by_context_and_endings(tmp_path):
    lines = ["D|the N|run", "P|we V|run", "P|we V|run V|walking", "D|the N|cat V|talking N|dog"]
    lowres("tag", "train", write(tmp_path / "a", lines * 5), "--out", tmp_path / "tagger")
    test = write(tmp_path / "b", ["D|the N|run _|untagged", "P|we V|balking"])
    scores = json.loads(lowres("tag", "eval", tmp_path / "tagger", test, "--json").out)
    assert (scores["words"], scores["accuracy"], scores["unseen_words"]) == (4, 100, 1)
    assert scores["most_frequent_tag"] == 75
    assert "100.0%  accuracy" in lowres("tag", "eval", tmp_path / "tagger", test).out


@pytest.mark.parametrize("room", [0, 3000])
def test_a_tagger_that_a_full_disk_cut_off_is_refused(tmp_path, monkeypatch, room):
    class CutOff(pycrfsuite.Trainer):
        def train(self, path):
            super().train(path)
            os.truncate(path, room)

    monkeypatch.setattr(pycrfsuite, "Trainer", CutOff)
    treebank = write(tmp_path / "a", ["D|the N|run", "P|we V|run"] * 5)
    assert "is full" in refusal("tag", "train", treebank, "--out", tmp_path / "tagger")


def test_words_left_untagged_teach_no_tag(tmp_path):
    bank = write(tmp_path / "a", ["N|a _|b N|c", "_|d _|e _|f"])
    lowres("tag", "train", bank, "--out", tmp_path / "tagger")
    assert lowres("tag", "apply", tmp_path / "tagger", stdin="d e f").out == "N|d N|e N|f\n"


def test_apply_keeps_lines_and_spellings(sample, tagger):
    lines = [*read(sample / "test.kn"), "", "N_NNP|ರಾಮನು N_NST|ಇಂ\u200cದು,"]
    assert lowres("tag", "apply", tagger, stdin="\r\n".join(map(strip_tags, lines))).lines == lines
    assert "has tags already" in refusal("tag", "apply", tagger, "-i", sample / "test.kn")


def test_a_tagger_refuses_another_script(raw, tmp_path):
    bank, hindi = write(tmp_path / "a.ssf", [CHUNKED]), tmp_path / "hindi"
    lowres("tag", "train", bank, "--out", hindi)
    for command in (
        ["tag", "apply", hindi, "-i", raw / "test.kn"],
        ["tag", "eval", hindi, write(tmp_path / "b", ["NN|ಮನೆ"])],
        ["prepare", *corpus_options(raw), "--tagger", hindi, "--out", tmp_path / "bin"],
    ):
        assert "in the Kannada script, but" in refusal(*command)


def test_words_written_before_their_tags_are_refused(tmp_path):
    backwards = write(tmp_path / "a", (f"word{n}|NN" for n in range(1001)))
    assert "the tag before its word" in refusal("tag", "train", backwards, "--out", tmp_path / "b")


def test_a_tagger_tags_a_raw_corpus_as_its_treebank_was(raw, tagger, data, tmp_path):
    options = ["--tagger", tagger, "--vocab-size", 200, "--out", tmp_path]
    lowres("prepare", *corpus_options(raw), *options)
    for split in ("train", "test"):
        assert read(tmp_path / f"segmented/{split}.kn") == read(data / f"segmented/{split}.kn")


def test_a_model_with_a_tagger_takes_raw_and_tagged_sets(raw, tagger, tmp_path):
    lowres(
        "prepare",
        *corpus_options(raw),
        "--tagger",
        tagger,
        "--whole-words",
        "--out",
        tmp_path / "bin",
    )
    fairseq_train(tmp_path / "bin", tmp_path, "--max-update", 1, "--disable-validation")
    model = tmp_path / "model"
    lowres("pack", tmp_path / "bin", tmp_path / "checkpoint_last.pt", "--out", model)
    valid = write_corpus(tmp_path / "valid", [("ರಾಮನು ಇಂದು", "ರಾಮೆ")])
    test = write_corpus(
        tmp_path / "test", [("ರಾಮನು ಇಂದು", "ರಾಮೆ", "N_NN N_NN")], ("kn", "tcy", "pos")
    )
    lowres("prepare", "--like", model, "--valid", valid, "--test", test, "--out", tmp_path / "like")
    assert read(tmp_path / "like/segmented/valid.kn") == ["N_NNP|ರಾಮನು N_NST|ಇಂದು"]
    assert read(tmp_path / "like/segmented/test.kn") == ["N_NN|ರಾಮನು N_NN|ಇಂದು"]


def test_induced_classes_follow_parts_of_speech_and_cover_new_words(sample):
    lines = read(sample / "train.kn")
    sentences = [untagged(strip_tags(line)) for line in lines]
    classes = WordClasses.learn(sentences)
    assert classes.model == WordClasses.learn(sentences).model
    counts = Counter(
        (name, token.split("|")[0])
        for line in lines
        for name, token in zip(classes.tag(strip_tags(line).split()), line.split(), strict=True)
    )
    commonest = {name: count for (name, _), count in reversed(counts.most_common())}
    assert sum(commonest.values()) > 0.85 * counts.total()
    assert classes.tag(["ಭೀಮರಾಮನು"]) == classes.tag(["ರಾಮನು"])
    assert classes.tag(["?"])[0] in commonest
    assert WordClasses.learn([untagged("a")]).tag(["b"]) == ["C0"]


def test_the_tagged_side_can_be_the_target_of_a_model_with_classes(sample, tmp_path, caplog):
    corpus = ["--train", sample / "train", "--test", sample / "test", "--factors", "classes"]
    lowres("prepare", "-s", "tcy", "-t", "kn", *corpus, "--out", tmp_path / "bin")
    assert "induced word classes" in caplog.text
    assert read(tmp_path / "bin/text/test.kn") == list(map(strip_tags, read(sample / "test.kn")))
    segmented = read(tmp_path / "bin/segmented/test.tcy")
    assert all(token.startswith("C") for line in segmented for token in line.split())
    fairseq_train(tmp_path / "bin", tmp_path, "--max-update", 1, "--disable-validation")
    model = tmp_path / "model"
    lowres("pack", tmp_path / "bin", tmp_path / "checkpoint_last.pt", "--out", model)
    # Parts of speech are not classes, so these tags must not be taken for them.
    tagged = [" ".join(f"NN|{w}" for w in line.split()) for line in read(sample / "test.tcy")]
    test = write_corpus(tmp_path / "test", zip(read(sample / "test.kn"), tagged, strict=True))
    lowres("prepare", "--like", model, "--test", test, "--out", tmp_path / "like")
    assert read(tmp_path / "like/segmented/test.tcy") == segmented


def test_a_tag_file_of_the_target_is_named_as_that(tmp_path):
    corpus = write_corpus(tmp_path / "a", [("ಅ ಆ", "ಇ", "N V")], ("kn", "tcy", "pos"))
    options = ["--train", corpus, "--factors", "pos", "--out", tmp_path / "bin"]
    assert "a.pos tags the kn side" in refusal("prepare", "-s", "tcy", "-t", "kn", *options)


@pytest.mark.parametrize("source", ["given", "tagger", "classes"])
def test_shuffled_tags_keep_their_counts_and_leave_their_words(sample, tagger, tmp_path, source):
    options = {"given": [], "tagger": ["--tagger", tagger], "classes": ["--factors", "classes"]}

    def prepared(*more):
        out = tmp_path / str(len(more))
        lowres(
            "prepare",
            *corpus_options(sample),
            *options[source],
            "--whole-words",
            *more,
            "--out",
            out,
        )
        tokens = " ".join(read(out / "segmented/train.kn")).split()
        return zip(*(token.split("|") for token in tokens), strict=True)

    (tags, words), (shuffled, same_words) = prepared(), prepared("--shuffle-tags")
    assert (words, Counter(tags)) == (same_words, Counter(shuffled))
    assert sum(map(str.__eq__, tags, shuffled)) < len(tags) / 2


def test_runs_with_and_without_tags_keep_and_hold_out_the_same_pairs(sample, tmp_path):
    pairs = list(zip(read(sample / "train.kn"), read(sample / "train.tcy"), strict=True))[:200]
    retagged = [(source.replace("N_NN|", "X|"), target) for source, target in pairs]
    options = ["--train", write_corpus(tmp_path / "a", pairs + retagged), "--split", "80/10/10"]
    for factors in ("pos", "none"):
        lowres("prepare", *LANGS, *options, "--factors", factors, "--out", tmp_path / factors)
    for name in ("train.kn", "valid.kn", "test.tcy"):
        assert read(tmp_path / "pos/text" / name) == read(tmp_path / "none/text" / name)
