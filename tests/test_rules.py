import shutil

import pytest
from helpers import corpus_options, lowres, read, refusal, strip_tags, write, write_corpus
from hypothesis import given, settings
from hypothesis import strategies as st

import fairseq_lowres
from fairseq_lowres.alignment.morphology import learn_inflection
from fairseq_lowres.corpus.dictionaries import read_dictionary
from fairseq_lowres.encoding.tokenizer import Tokenizer
from fairseq_lowres.encoding.word_tokens import Truecaser, join_tokens, split_text
from fairseq_lowres.parts.rules.induction import Induction
from fairseq_lowres.parts.rules.syntax import read_rules, source_tokens_of, write_rules
from fairseq_lowres.preparation.aligned_corpus import AlignedCorpus


def train(folder, *options, langs=("hi", "doi")):
    lowres(
        "train",
        "-s",
        langs[0],
        "-t",
        langs[1],
        "--system",
        "rules",
        *options,
        "--out",
        folder / "model",
    )
    return folder / "model"


def translate(model, *lines):
    return fairseq_lowres.load(model).translate(lines)


@pytest.fixture(scope="module")
def dogri(tmp_path_factory):
    """The shipped rules, and a dictionary of one word."""
    folder = tmp_path_factory.mktemp("dogri")
    return train(folder, "--dictionary", write(folder / "words.txt", ["किताब\tकताब"]))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("उत्तर अमेरिका का उत्तर", "उत्तर अमेरिका दा जवाब"),
        ("घर से", "घर थमां"),
        ("राम से मिला", "राम कन्नै मिला"),
        ("राम और कोई और", "राम ते कोई होर"),
        ("दिया जलाया, किताब दिया", "दीआ जलाया, कताब दित्ता"),
        ("राम की बात की ।", "राम दी गल्ल कीती।"),
        ("पूछता", "पुच्छदा"),
        ("देख कर खा कर काम कर", "दिक्खियै खाइयै कम्म कर"),
        ("वह देख रहा है", "ओह् दिक्खा करदा ऐ"),
        ("देखने लगा", "दिक्खन लगा"),
        (
            'ज़ेबरा "Mary" ₹5 https://a.example/b.c (1,947)',
            'ज़ेबरा "Mary" ₹5 https://a.example/b.c (1,947)',
        ),
        ("", ""),
    ],
)
def test_the_papers_stages(dogri, source, expected):
    assert translate(dogri, source) == [expected]


def test_explain_names_each_words_rule(dogri):
    lines = lowres("translate", dogri, "--explain", stdin="किताब पूछता Mary\n").lines
    assert lines[0] == "कताब पुच्छदा Mary"
    book, asks, name = (line.split("\t")[1:] for line in lines[1:])
    assert book == ["किताब", "कताब", "given-dictionary.txt:2: किताब → कताब"]
    assert "पूछ* → पुच्छ*" in asks[2]
    assert "*ता → *दा" in asks[2]
    assert name == ["Mary", "Mary", "carried over"]


def test_unknown_words_are_transliterated_between_indic_scripts(tmp_path):
    model = train(
        tmp_path, "--dictionary", write(tmp_path / "words", ["घर\tಮನೆ"]), langs=("hi", "kn")
    )
    assert translate(model, "राम घर") == ["ರಾಮ ಮನೆ"]


@pytest.fixture(scope="module")
def induced(sample, tmp_path_factory):
    return train(
        tmp_path_factory.mktemp("induced"), *corpus_options(sample)[4:], langs=("kn", "tcy")
    )


def test_induced_rules_learn_the_sample(induced, sample):
    output = translate(induced, *map(strip_tags, read(sample / "test.kn")))
    assert sum(map(str.__eq__, output, read(sample / "test.tcy"))) >= 55
    assert translate(induced, *read(sample / "test.kn")) == output  # tagged, like its corpus


def test_a_written_line_wins_and_a_mistake_is_named(induced, tmp_path):
    model = shutil.copytree(induced, tmp_path / "model")
    lexicon = model / "rules/lexicon.txt"
    lexicon.write_bytes(
        b"\xef\xbb\xbf" + lexicon.read_bytes() + "ರಾಮನು    ದೇವೆರ್\r\nTV\tಟಿವಿ\nಇಂದು\t∅".encode()
    )
    assert translate(model, "ರಾಮನು ಇಂದು TV") == ["ದೇವೆರ್ ಟಿವಿ"]
    for line in ("lone", "a\t*b", "[a]\tb", "a* b\tc", "*a\tb", "a\tb\tc"):
        write(model / "rules/MINE.TXT", ["# a note", line])
        assert "MINE.TXT, line 2" in refusal("translate", model)


def test_contexts_and_collocations_are_induced_and_shipped_rules_yield_to_the_corpus(tmp_path):
    nouns = [letter + "ल" for letter in "कखगघचछजझ"]
    pairs = [(f"{a} {b} है", f"{a} {b} हैगा") for a in nouns for b in nouns]
    pairs += [(f"{a} सोना {b}", f"{a} सुन्ना {b}") for a in nouns for b in nouns[:3]]
    pairs += [(f"{a} सोना चाहता", f"{a} सौना चांह्दा") for a in nouns]
    pairs += [(f"{a} रेल गाड़ी", f"{a} ट्रेन") for a in nouns]
    corpus = write_corpus(tmp_path / "train", pairs, ("hi", "doi"))
    model = train(tmp_path, "--train", corpus, "--valid", corpus, "--no-clean")
    lines = ["सोना है", "सोना चाहता", "रेल गाड़ी", "आज"]
    assert translate(model, *lines) == ["सुन्ना हैगा", "सौना चांह्दा", "ट्रेन", "अज्ज"]
    assert "सोना [चाहता]\tसौना\t8" in read(model / "rules/contexts.txt")
    without = train(tmp_path / "without", "--train", corpus, "--no-clean", "--no-shipped-rules")
    assert translate(without, "आज") == ["आज"]


def test_stems_and_suffixes_are_learned_from_word_pairs():
    pairs = [
        ("hunda", "dogen"),
        ("hundo", "dogul"),
        ("kata", "felen"),
        ("kato", "felul"),
        ("fishes", "x"),
    ]
    stems, suffixes = learn_inflection(sorted([*pairs, ("birda", "aven")]), {})
    assert suffixes == {"a": ("en", 2), "o": ("ul", 2)}
    assert stems["bird"][0] == "av"


def test_a_dictionary_loads_as_it_was_typed(tmp_path, caplog):
    lines = [
        "घर\tघार\t ",
        "",
        "    पानी        पाणी   नीर",
        "अकेला",
        "   बड़ा  \t\tबड्डा, मता",
        " टल्ला-पु० (का०) पहनने का कपड़ा",
        " डंगर-स्त्री०   पशु",
        "आस-पास\tनेड़ै तेड़ै",
    ]
    path = tmp_path / "words.txt"
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    entries, skipped = read_dictionary(path, ("hi", "xnr"))
    assert [entry[:2] for entry in entries] == [
        ("घर", "घार"),
        ("पानी", "पाणी"),
        ("पानी", "नीर"),
        ("बड़ा", "बड्डा"),
        ("बड़ा", "मता"),
        ("आस-पास", "नेड़ै तेड़ै"),
    ]
    assert [row[0] for row in skipped] == [4, 6, 7]
    assert "skipped 3 lines that are no entry: 4, 6, 7" in caplog.text
    model = train(tmp_path, "--dictionary", path, langs=("hi", "xnr"))
    assert translate(model, "आस-पास पानी पशु") == ["नेड़ै तेड़ै पाणी पशु"]
    assert len(read(model / "audit/skipped.tsv")) == 4


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("words.tsv", ["Dogri\tHindi\tRemarks", "कम्म\tso-so\tchecked"]),
        ("words.csv", ["Dogri,Hindi", "कम्म,so-so"]),
        ("words", ["doi    hi", "कम्म    so-so"]),
        ("words.txt", ['1.\t"so-so"\tकम्म']),
    ],
)
def test_headers_and_numbering_are_not_entries(tmp_path, name, lines):
    entries, _ = read_dictionary(write(tmp_path / name, lines), ("hi", "doi"))
    assert [entry[:2] for entry in entries] == [("so-so", "कम्म")]


def test_old_mac_line_ends_are_read(tmp_path):
    entries, _ = read_dictionary(write(tmp_path / "words", ["a\tb\rc\td"]), ("hi", "doi"))
    assert [entry[:2] for entry in entries] == [("a", "b"), ("c", "d")]


@given(st.text("aB1 .,\"'(-।कि₹\u200c", max_size=14))
def test_tokens_give_the_text_back(text):
    assert join_tokens(split_text(text)) == " ".join(text.split())


def test_a_sentences_capital_is_taken_off_and_put_back():
    casing = Truecaser.learn(["The cat saw the dog.", "Mary saw Mary."])
    tokens = casing.remove(split_text("The cat. Mary saw"))
    assert tokens == ["the", "cat", "￭.", "Mary", "saw"]
    assert join_tokens(casing.restore(tokens)) == "The cat. Mary saw"
    assert casing.restore(["\ufffc", "saw"]) == ["\ufffc", "saw"]


@pytest.mark.parametrize(
    ("inner", "translations", "lowered"),
    [
        ("a small hut", ["ves la casa de Tomás", "Vete a casa", "vio la casa"], ["Tomasnin", "go"]),
        ("a small hut", ["ты видишь дом Томаса", "Иди же домой", "видел дом"], ["Tomasnin", "go"]),
        # A translation without capitals shows no names, and a capital may be that of any noun.
        ("a small hut", ["थॉमस का घर", "घर जाओ", "घर देखा"], ["Tomasnin", "Go"]),
        ("a Hut Roof", ["ves la casa de Tomás", "Vete a casa", "vio la casa"], ["Tomasnin", "Go"]),
    ],
)
def test_a_word_that_only_starts_sentences_is_a_name_if_its_translation_has_it(
    inner, translations, lowered
):
    lines = ["Tomasnin house you see", "Go to you see house", f"see {inner}"]
    casing = Truecaser.learn(lines, translations)
    assert [casing.remove(line.split())[0] for line in lines[:2]] == lowered


@given(
    st.lists(st.text('ab*+#[]∅ 1."\ufffc\u200c', min_size=1, max_size=12), min_size=4, max_size=8)
)
@settings(max_examples=30)
def test_induced_rules_read_back_as_they_were_written(tmp_path_factory, lines):
    sources, targets = (
        [line.replace("\u200c", "") for line in lines] * 2,
        [f"a {line}" for line in lines[::-1]] * 2,
    )
    rules = Induction(
        AlignedCorpus(sources, targets, Tokenizer.learn(sources, targets, None))
    ).rules(1)
    path = tmp_path_factory.mktemp("rules") / "rules.txt"
    write_rules(path, "", rules)
    assert [rule[2:5] for rule in read_rules(path, "xx")] == [
        (as_read(rule.after), *rule[3:5]) for rule in rules
    ]


def as_read(tokens):
    return source_tokens_of(" ".join(tokens))
