import json
import random
from itertools import pairwise, permutations, product

import numpy as np
import pytest
from helpers import (
    babble,
    babbled_pairs,
    corpus_options,
    lowres,
    read,
    refusal,
    strip_tags,
    write,
    write_corpus,
)

import fairseq_lowres
from fairseq_lowres.alignment.phrase_extraction import Extractor
from fairseq_lowres.alignment.word_alignment import Bitext, align, grow_diag_final_and
from fairseq_lowres.arrays.numbering import SPECIAL_WORDS, Vocabulary
from fairseq_lowres.arrays.ragged import Ragged, row_argmax
from fairseq_lowres.corpus.records import Pair
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.formats import untagged
from fairseq_lowres.parts.minimum_risk import NbestLists, fit_weights
from fairseq_lowres.parts.smt.arpa import read_arpa, write_arpa
from fairseq_lowres.parts.smt.character_model import learn_character_model, respell
from fairseq_lowres.parts.smt.decoder import COLUMN, NO_CACHE, WEIGHTS, Options, decode, one_for_one
from fairseq_lowres.parts.smt.kneser_ney import estimate
from fairseq_lowres.parts.smt.language_model import LanguageModel, score_rows
from fairseq_lowres.parts.smt.phrase_model import PhraseModel
from fairseq_lowres.parts.smt.phrase_table import build_table, scores_of
from fairseq_lowres.parts.smt.precedents import Precedents
from fairseq_lowres.parts.smt.token_scoring import TokenScorer
from fairseq_lowres.parts.smt.unknown_words import UnknownWords
from fairseq_lowres.parts.tuning_set import TuningSet


@pytest.mark.parametrize(("order", "lines"), [(2, 400), (4, 400), (5, 3)])
def test_kenlm_reads_our_arpa_file_to_the_same_probabilities(tmp_path, order, lines):
    kenlm = pytest.importorskip("kenlm", reason="KenLM does not compile for Python 3.13")
    vocabulary, path = Vocabulary(SPECIAL_WORDS), tmp_path / "model.arpa"
    ngrams = estimate(vocabulary.encode(babble(lines)), order)
    write_arpa(path, ngrams, vocabulary.words)
    sentences = [*babble(50, seed=1, words=70), ["never", "w0", "seen"]]
    reference = kenlm.Model(str(path))
    expected = [reference.score(" ".join(sentence)) for sentence in sentences]
    for model in (ngrams, read_arpa(path, vocabulary)):
        scores = score_rows(LanguageModel.of(model), NO_CACHE, vocabulary.encode(sentences), True)
        assert scores == pytest.approx(expected, abs=1e-3)  # the file has four decimals


@pytest.mark.parametrize("context", [[], ["w0"], ["w1", "w0", "w0"], ["w40", "w2"]])
def test_the_next_words_probabilities_add_up_to_one(context):
    vocabulary = Vocabulary(SPECIAL_WORDS)
    model = LanguageModel.of(estimate(vocabulary.encode(babble(400)), 4))
    rows = [["<s>", *context, word] for word in vocabulary.words]
    before, *after = score_rows(
        model, NO_CACHE, vocabulary.encode([["<s>", *context], *rows]), False
    )
    assert sum(10 ** (score - before) for score in after) == pytest.approx(1, abs=1e-4)


def test_a_word_after_many_others_beats_a_frequent_one_after_one():
    vocabulary = Vocabulary(SPECIAL_WORDS)
    text = [["san", "francisco"]] * 30 + [[f"w{n}", "glasses"] for n in range(5)]
    model = LanguageModel.of(estimate(vocabulary.encode(text), 3))
    glasses, francisco = score_rows(
        model, NO_CACHE, vocabulary.encode([["glasses"], ["francisco"]]), False
    )
    assert glasses > francisco


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["\\1-grams:", "-1 a"], "not a whole ARPA"),
        (["\\2-grams:", "-1 a b"], "line 2: not a 2-gram"),
    ],
)
def test_a_broken_arpa_file_is_refused(tmp_path, lines, message):
    with pytest.raises(UserError, match=message):
        read_arpa(write(tmp_path / "lm", lines), Vocabulary(SPECIAL_WORDS))


def exhaustive(options, length, model, weights, limit):
    """The best score of every translation, from every segmentation in every order."""
    best = {}
    for cuts in product([False, True], repeat=length - 1):
        ends = [at + 1 for at, cut in enumerate(cuts) if cut] + [length]
        for spans in permutations(zip([0, *ends], ends, strict=False)):
            last, covered, turns, jumps = (-1, 0), set(), [], []
            for start, end in spans:
                gap = min(set(range(length)) - covered)
                jumps += [abs(start - last[1]), 99 * (start > gap and end - gap > limit)]
                turns.append(
                    "monotone" if start == last[1] else "swapped" if end == last[0] else "apart"
                )
                last, covered = (start, end), covered | set(range(start, end))
            rows = [
                np.flatnonzero((options.starts == s) & (options.sizes == e - s)) for s, e in spans
            ]
            for chosen in product(*rows) if max(jumps) <= limit else ():
                words = tuple(options.targets.select(np.array(chosen)).values)
                score = (
                    weights[COLUMN["language"]]
                    * score_rows(model, NO_CACHE, Ragged.of([words]), True)[0]
                )
                score -= weights[COLUMN["distortion"]] * sum(jumps)
                for row, turn in zip(chosen, turns, strict=True):
                    score += sum(
                        options.features[row, COLUMN[f]] * weights[COLUMN[f]]
                        for f in ("phrase", turn)
                    )
                best[words] = max(best.get(words, -np.inf), score)
    return sorted(best.values(), reverse=True)


@pytest.mark.parametrize(("seed", "limit"), [*product(range(3), (0, 2, 6))])
def test_the_decoder_agrees_with_exhaustive_search(seed, limit):
    chance, length = np.random.default_rng(seed), 4
    model = LanguageModel.of(estimate(Vocabulary(SPECIAL_WORDS).encode(babble(200, words=6)), 3))
    spans = [(at, 1) for at in range(length)] * 2 + [(0, 2), (1, 2), (2, 2), (1, 3)]
    features = np.zeros((len(spans), len(WEIGHTS)), np.float32)
    for name in ("phrase", "monotone", "swapped", "apart"):
        features[:, COLUMN[name]] = -3 * chance.random(len(spans))
    targets = Ragged.of(chance.integers(3, 10, chance.integers(3)).tolist() for _ in spans)
    options = Options(*np.array(spans).T, targets, features)
    weights = chance.random(len(WEIGHTS))
    found = decode(Ragged.of([range(length)]), options, model, weights, 10, 5000, limit)
    assert found.features @ weights == pytest.approx(
        exhaustive(options, length, model, weights, limit)[:10], abs=1e-4
    )


def test_grow_diag_final_and():
    # 0-0 is mutual; 1-1 grows from it; 3-4 joins two free words; 0-3 is far from a taken word.
    linked = grow_diag_final_and(
        np.array([0, 1, -1, 4], np.int32), np.array([0, -1, -1, 0, -1], np.int32)
    )
    assert np.argwhere(linked).tolist() == [[0, 0], [1, 1], [3, 4]]


def test_alignment_finds_a_reversed_order():
    sources = [random.Random(n).sample("abcdefghijkl", 4) for n in range(200)]
    text = Bitext.of(sources, [[chr(ord(word) + 1000) for word in line[::-1]] for line in sources])
    assert (align(text, {}) % 4).tolist() == [[at, 3 - at] for at in range(4)] * 200


@pytest.mark.parametrize("seed", range(5))
def test_the_phrases_are_all_those_that_no_link_leaves(seed):
    links = np.argwhere(np.random.default_rng(seed).random((6, 7)) < 0.12).astype(np.int32)
    spans = Extractor(Ragged.of([range(6)]), Ragged.of([range(7)]), links).spans(3, loose=True)
    expected = set()
    for start, size, first, length in product(range(6), (1, 2, 3), range(7), (1, 2, 3)):
        inside = [(start <= i < start + size, first <= j < first + length) for i, j in links]
        if (
            start + size <= 6
            and first + length <= 7
            and (True, True) in inside
            and all(a == b for a, b in inside)
        ):
            expected.add((start, size, first, length))
    assert sorted(zip(*spans[:4], strict=True)) == sorted(expected)


def test_the_table_has_both_kinds_of_probability_both_ways():
    text = Bitext.of(["a"] * 40 + ["b"] * 10, ["x"] * 30 + ["y"] * 20)
    table = build_table(text, [np.repeat(np.arange(50, dtype=np.int32), 2).reshape(-1, 2)], 2)
    assert [text.words[word] for word in table.words] == ["x", "y", "y"]
    expected = np.array([[0.75, 1], [0.25, 0.5], [1, 0.5]])
    probabilities = np.exp(scores_of(table.codes))
    assert probabilities[:, 2:4] == pytest.approx(expected, abs=0.015)
    assert probabilities[:, :2] == pytest.approx(expected, abs=0.07)  # smoothed


def test_the_speller_learns_a_script_and_an_ending_among_unrelated_pairs():
    chance, greek = random.Random(0), str.maketrans("abdeiklmno", "αβδεικλμνο")
    words = ["".join(chance.choices("abdeiklmno", k=6)) for _ in range(600)]
    pairs = [(word + "s", word.translate(greek) + "ρυ") for word in words[:300]]
    pairs += zip(words[300:450], (word.translate(greek) for word in words[450:]), strict=True)
    character_model = learn_character_model(pairs, [target for _, target in pairs], {})
    (spellings,) = respell(character_model, ["kalimas"])
    assert max(spellings, key=spellings.get) == "καλιμαρυ"


def test_tuning_finds_the_feature_that_tells_good_from_bad():
    good = np.tile([0, 1], 100)
    features = np.c_[good, np.random.default_rng(0).normal(size=200)]
    statistics = np.full((200, 28), 10)
    statistics[good == 0, 2:6] = statistics[good == 0, 12::3] = 2
    lists = NbestLists(np.full(100, 2), features, statistics)
    assert good[row_argmax(features @ fit_weights(lists, np.array([-0.5, 1])), lists.sizes)].all()


@pytest.mark.parametrize("units", [[], ["--vocab-size", 150]])
def test_a_trained_system_translates_words_or_subwords(sample, tmp_path, units):
    lowres(
        "train",
        *corpus_options(sample, ["train", "valid"]),
        "--system",
        "smt",
        *units,
        "--out",
        tmp_path,
    )
    translator = fairseq_lowres.load(tmp_path)
    sources = [*map(strip_tags, read(sample / "test.kn"))]
    output = translator.translate(sources)
    assert sum(map(str.__eq__, output, read(sample / "test.tcy"))) >= 55
    assert [translator.translate([line])[0] for line in sources[:5]] == output[:5]
    odd = translator.translate(["", f"{sources[0]} ₹ 1947 Mary 😀", " ".join([sources[0]] * 500)])
    assert odd[0] == ""
    assert all(word in odd[1].split() for word in ("₹", "1947", "Mary", "😀"))
    assert len(odd[2].split()) > 1500


def test_more_target_text_or_an_arpa_file_decides_between_translations(tmp_path):
    pairs = [
        (f"bank {word}", f"{target} {word}") for word in "abcdef" for target in ("shore", "lender")
    ]
    corpus = write_corpus(tmp_path / "train", pairs, ("xx", "yy"))
    command = [
        "train",
        "-s",
        "xx",
        "-t",
        "yy",
        "--train",
        corpus,
        "--valid",
        corpus,
        "--system",
        "smt",
    ]
    for word in ("shore", "lender"):
        text = write(tmp_path / f"{word}.txt", [f"{word} a"] * 20)
        lowres(*command, "--monolingual", text, "--out", tmp_path / word)
        lowres(*command, "--lm", tmp_path / word / "target.arpa", "--out", tmp_path / f"{word}2")
        (tmp_path / word / "target.arpa").unlink()  # it is only an export
        for model in (word, f"{word}2"):
            assert lowres("translate", tmp_path / model, stdin="bank a").lines == [f"{word} a"]
    assert json.loads((tmp_path / "shore/manifest.json").read_bytes())["system"] == "smt"
    assert "other monolingual" in refusal(*command, "--out", tmp_path / "shore")
    assert "for --system neural or best" in refusal(
        *command, "--out", tmp_path / "new", "--", "--lr", 1
    )


def _babbled_bitext():
    sources = babble(300)
    return Bitext.of(
        sources, [[word.upper() for word in line[::-1]] for line in sources], SPECIAL_WORDS
    )


def _entries(table):
    return [own.tolist() for own in table]


def test_the_table_depends_neither_on_the_shares_nor_on_the_cores(monkeypatch):
    text = _babbled_bitext()
    monkeypatch.setattr("fairseq_lowres.alignment.lexicon.MIN_SHARE_CELLS", 100)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = build_table(text, [align(text, {})], 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setattr("fairseq_lowres.parts.smt.phrase_counting.SHARE_WORDS", 10)
    assert len(alone.codes) > 300
    assert _entries(build_table(text, [align(text, {})], 3)) == _entries(alone)


def test_a_phrase_model_comes_back_from_its_file_exactly(tmp_path):
    text = _babbled_bitext()
    table, ngrams = build_table(text, [align(text, {})], 3), estimate(text.target, 3)
    PhraseModel(text.vocabulary, table, ngrams, 3).save(tmp_path / "phrases")
    loaded = PhraseModel.load(tmp_path / "phrases")
    for theirs, ours in zip((*loaded.table, *loaded.ngrams), (*table, *ngrams), strict=True):
        assert theirs.dtype == ours.dtype and np.array_equal(theirs, ours)


def test_tuning_counts_on_tokens_what_the_scorer_counts_on_text(tmp_path, monkeypatch):
    write_corpus(tmp_path / "train", babbled_pairs(80))
    lowres(
        "train", *corpus_options(tmp_path, ["train"]), "--system", "smt", "--out", tmp_path / "m"
    )
    part = fairseq_lowres.load(tmp_path / "m").combination.parts["smt"]
    valid = [Pair(untagged(source), f"{target}, (a) b.") for source, target in babbled_pairs(9, 1)]
    tuning = TuningSet.of(valid, part.codec)
    space = part.search_space(tuning.requests)
    found = part.decode(space, part.weights, 5)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    scorer = TokenScorer(tuning, part.tokenizer, space.vocabulary, space.options.targets.values)
    texts = [[one.text for one in own] for own in part.propose(tuning.requests, 5)]
    assert np.array_equal(scorer.statistics(found.targets, found.sizes), tuning.statistics(texts))


def test_a_phrase_does_not_end_a_sentence_that_goes_on(tmp_path):
    """The corpus's sources lack the full stops of its targets."""
    pairs = [(source, f"{target}.") for source, target in babbled_pairs(150)]
    write_corpus(tmp_path / "train", pairs)
    lowres(
        "train", *corpus_options(tmp_path, ["train"]), "--system", "smt", "--out", tmp_path / "m"
    )
    backwards = [" ".join(source.split()[::-1]) for source, _ in pairs[:40]]
    output = fairseq_lowres.load(tmp_path / "m").translate(backwards)
    assert [line for line in output if "." in line[:-1]] == []
    assert any(line.endswith(".") for line in output)


def test_precedents_are_the_lines_of_highest_cosine_and_support_their_words():
    sources, targets = babble(300), babble(300, seed=1)
    text = Bitext.of(sources, targets, SPECIAL_WORDS)
    precedents, vocabulary = Precedents.learn(text, None), text.vocabulary.extension()
    sentence, phrase = ["w0", "w7", "w7", "w3", "unseen"], ["w0", "w0", "w1", "absent"]
    query = vocabulary.encode([["unknown"], sentence])

    def size(words):
        uses = (sum(word in line for line in sources) for word in set(words))
        return sum(np.log(302 / (own + 1)) ** 1.5 for own in uses)

    says = [
        size({*line} & {*sentence}) ** 4 / (size(line) * size(sentence)) ** 2 for line in sources
    ]
    (_, lines), (nothing, found) = precedents.find(query, vocabulary)
    assert not nothing.any()
    assert found == pytest.approx(sorted(says, reverse=True)[:16], rel=1e-5)
    assert found == pytest.approx([says[line] for line in lines], rel=1e-5)

    def support(*words):
        run = f" {' '.join(words)} "
        return sum(says[line] for line in lines if run in f" {' '.join(targets[line])} ")

    options = one_for_one(np.array([1, 0]), vocabulary.encode([phrase, phrase]))
    precedents.score(query, options, vocabulary, np.zeros(6))
    chances = [1 - np.exp(-sum(line.count(word) for line in targets) / 300) for word in phrase]
    ratios = (np.array([*map(support, phrase)]) + 0.015) / (found.sum() * np.array(chances) + 0.015)
    pairs = sum(np.log1p(support(*two) / (0.2 * found.sum() + 0.015)) for two in pairwise(phrase))
    scored = options.features[:, [COLUMN["precedent_words"], COLUMN["precedent_pairs"]]]
    assert pairs > 0
    assert scored == pytest.approx(np.array([[np.log(ratios).sum(), pairs], [0, 0]]), abs=1e-4)


def test_a_word_takes_the_meaning_that_it_has_in_similar_sentences(tmp_path):
    """The word that shows the topic is too far away for a phrase or the language model."""
    chance, fillers = random.Random(0), [f"{start}{end}" for start in "bdgkmn" for end in "aeiou"]

    def pair(topic, meaning):
        between = chance.sample(fillers[:8], 6)
        target = [f"{topic}s", *(f"{word}r" for word in between), meaning]
        return " ".join([topic, *between, "bank"]), " ".join(target)

    kinds = [(f"z{word}", ("shore", "vault")[at % 2]) for at, word in enumerate(fillers)]
    write_corpus(tmp_path / "train", [pair(*kind) for kind in kinds for _ in range(8)])
    write_corpus(tmp_path / "valid", [pair(*kinds[0])])
    options = "--system", "smt", "--no-clean", "--out", tmp_path / "m"
    lowres("train", *corpus_options(tmp_path, ["train", "valid"]), *options)
    sources, targets = zip(*(pair(*kind) for kind in kinds), strict=True)
    output = fairseq_lowres.load(tmp_path / "m").translate(sources)
    assert sum(map(str.__eq__, output, targets)) >= 27  # of 30, where chance gets half


@pytest.mark.parametrize("word", ["walimu", "mwalimuni"])
def test_an_unknown_word_has_relatives_with_another_prefix_or_suffix(word):
    unknown = UnknownWords({"mwalimu": 3, "kitabu": 9}, {}, {}, {}, False)
    assert [relative for relative, _ in unknown._neighbours(word)] == ["mwalimu"]
