"""Synthetic outputs, and each metric from its library called directly."""

import json
import random
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import jiwer
import pytest
import sacrebleu
from helpers import lowres

STEMS = ("walk", "talk", "jump", "look", "call")
VOCABULARY = [stem + ending for stem in STEMS for ending in ("", "s", "ed")]
VOCABULARY += ["the", "The", "a", "of", "it's", "home,", "42", "away."]
SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
needs_shared_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="../shared is absent")


def sentences(count, seed=0, longest=20):
    chance = random.Random(seed)
    return [
        " ".join(chance.choices(VOCABULARY, k=chance.randint(2, longest))) for _ in range(count)
    ]


def spoil(lines, rate, seed):
    """Words replaced, dropped, added and moved."""
    chance, spoiled = random.Random(seed), []
    for line in lines:
        words = []
        for word in line.split():
            hit = chance.random() < rate
            words += chance.choices(VOCABULARY, k=chance.randint(0, 2)) if hit else [word]
        cut = chance.randint(0, len(words)) if chance.random() < rate else 0
        spoiled.append(" ".join(words[cut:] + words[:cut]))
    return spoiled


def score_json(*arguments):
    return json.loads(lowres("score", "--json", *arguments).out)


def library_scores(hypotheses, references, tokenize, rouge_tokenizer=None, stem=None):
    """`references` has one list for each reference. Only BLEU, GLEU and METEOR get `tokenize`."""
    from nltk.translate.gleu_score import corpus_gleu
    from nltk.translate.meteor_score import meteor_score
    from rouge_score.rouge_scorer import RougeScorer

    by_line = list(zip(*references, strict=True))
    pairs = list(zip(by_line, hypotheses, strict=True))
    tokenizer = sacrebleu.BLEU(tokenize=tokenize).tokenizer
    produced = [tokenizer(line).split() for line in hypotheses]
    wanted = [[tokenizer(line).split() for line in lines] for lines in by_line]
    matching = {
        "stemmer": SimpleNamespace(stem=stem or str),
        "wordnet": SimpleNamespace(synsets=lambda word: []),
    }
    metrics = {
        **{
            f"bleu{order}": sacrebleu.BLEU(tokenize=tokenize, max_ngram_order=order, force=True)
            for order in (1, 2, 3, 4)
        },
        "chrf": sacrebleu.CHRF(),
        "chrf++": sacrebleu.CHRF(word_order=2),
        "ter": sacrebleu.TER(),
    }
    scores = {key: one.corpus_score(hypotheses, references).score for key, one in metrics.items()}
    scores["bleu"] = scores["bleu4"]
    scores["mean_chrf"] = fmean(sacrebleu.sentence_chrf(line, own).score for own, line in pairs)
    scores["gleu"] = 100 * corpus_gleu(wanted, produced)
    scores["meteor"] = 100 * fmean(
        meteor_score(own, tokens, **matching) for own, tokens in zip(wanted, produced, strict=True)
    )
    rouge = RougeScorer(["rouge1", "rouge2", "rougeL"], tokenizer=rouge_tokenizer)
    found = [rouge.score_multi(own, line) for own, line in pairs]
    for kind in rouge.rouge_types:
        scores[kind] = 100 * fmean(one[kind].fmeasure for one in found)
        scores[f"{kind}_recall"] = 100 * fmean(one[kind].recall for one in found)
    if len(references) == 1:
        scores["wer"] = 100 * jiwer.wer(references[0], hypotheses)
    return scores
