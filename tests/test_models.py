import random
from argparse import Namespace
from itertools import pairwise
from operator import eq, or_

import pytest
import torch
from fairseq import tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from helpers import (
    ARCHS,
    corpus_options,
    detokenized,
    fairseq,
    fairseq_train,
    load_checkpoint,
    lowres,
    read,
    tiny,
    write,
)
from torch import nn

from fairseq_lowres.models.dropout import Dropout
from fairseq_lowres.models.linear import linear
from fairseq_lowres.models.recurrent_layers import SteppedLSTM, run_lstm, tanh
from fairseq_lowres.models.transformer_layers import add_positions
from fairseq_lowres.parts.neural.options import parse_training_options
from fairseq_lowres.parts.neural.planning import plugin_options

VARIANTS = [
    *ARCHS,
    "lowres_lstm --reverse-source",
    "lowres_transformer --post-norm --decoder-layers 2 "
    "--decoder-embed-dim 32 --factor-merge concat",
]
PAD = 1


def build(data, variant, small=True, from_checkpoint=False):
    arch, *options = variant.split()
    args = parse_training_options(
        [*plugin_options(data, arch), *(tiny(arch) if small else []), *options]
    )
    torch.manual_seed(0)
    task = tasks.setup_task(convert_namespace_to_omegaconf(args).task)
    return task, task.build_model(args, from_checkpoint).eval()


def batch(task, lengths, left=True):
    chance = torch.Generator().manual_seed(1)
    rows = [
        torch.randint(4, len(task.source_dictionary), (length,), generator=chance)
        for length in lengths
    ]
    side = "left" if left else "right"
    return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=PAD, padding_side=side)


@pytest.mark.parametrize("variant", VARIANTS)
@torch.no_grad()
def test_decoding_step_by_step_equals_the_full_pass(data, variant):
    task, model = build(data, variant)
    source, target = batch(task, [7, 3, 5]), torch.randint(4, 100, (3, 6))
    full, _ = model(source, None, target)
    encoded, state = model.encoder(source), {}
    steps = [model.decoder(target[:, :end], encoded, state)[0] for end in range(1, 7)]
    torch.testing.assert_close(torch.cat(steps, dim=1), full, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("lengths", "left"), [([9, 2, 5], True), ([3, 12, 1, 7, 5, 6], False)])
def test_padding_and_batch_mates_change_no_result(data, variant, lengths, left):
    task, model = build(data, variant)
    generator = task.build_generator([model], Namespace(beam=3))

    def search(source):
        inputs = {"src_tokens": source, "src_lengths": (source != PAD).sum(1)}
        return [beams[0] for beams in generator.generate([model], {"net_input": inputs})]

    source = batch(task, lengths, left)
    for row, together in zip(source, search(source), strict=True):
        (alone,) = search(row[row != PAD][None])
        assert together["tokens"].tolist() == alone["tokens"].tolist()
        assert together["score"].item() == pytest.approx(alone["score"].item(), abs=1e-4)


@pytest.fixture(scope="module")
def toy(homonyms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    lowres("prepare", *corpus_options(homonyms), "--whole-words", "--no-clean", "--out", folder)
    return folder


def homonym_accuracy(homonyms, data, folder, variant):
    arch, *options = variant.split()
    schedule = (
        "--lr-scheduler lowres_linear --max-update 150 --validate-interval 99 --save-interval 99"
    )
    fairseq_train(data, folder, *schedule.split(), *options, arch=arch)
    output = detokenized(fairseq("generate", data, "--path", folder / "checkpoint_last.pt").out)
    lowres("pack", data, folder / "checkpoint_last.pt", "--out", folder / "model")
    source = max((data / "text").glob("test*.kn"))  # the tagged one, if there is one
    translated = lowres("translate", folder / "model", "-i", source).lines
    # Where the network says a word again and again, `lowres translate` mends that.
    looping = [
        len(line.split()) > len(one.split()) for line, one in zip(output, read(source), strict=True)
    ]
    assert all(map(or_, looping, map(eq, translated, output))) and sum(looping) < len(output) / 4
    lines = zip(read(homonyms / "test.kn"), output, read(homonyms / "test.tcy"), strict=True)
    right = [got == wanted for source, got, wanted in lines if "bat" in source]
    return sum(right) / len(right)


@pytest.mark.parametrize(
    "variant", [*VARIANTS, "lowres_lstm_attention --teacher-forcing-ratio 0.5"]
)
def test_every_architecture_learns_a_homonym_from_its_tag(homonyms, toy, tmp_path, variant):
    assert homonym_accuracy(homonyms, toy, tmp_path, variant) >= 0.95


def test_a_plain_model_cannot_tell_the_homonym(homonyms, tmp_path):
    lowres(
        "prepare",
        *corpus_options(homonyms),
        "--whole-words",
        "--no-clean",
        "--factors",
        "none",
        "--out",
        tmp_path / "bin",
    )
    assert 0.1 < homonym_accuracy(homonyms, tmp_path / "bin", tmp_path, "lowres_transformer") < 0.7


NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
@pytest.mark.parametrize("arch", ARCHS)
def test_half_precision_learns_resumes_and_decodes_on_a_cpu_too(toy, tmp_path, arch, device):
    here = ["--cpu"] * (device == "cpu")
    half = [*here, "--fp16", "--fp16-no-flatten-grads", "--fp16-init-scale", 4]
    checkpoint, losses = tmp_path / "checkpoint_last.pt", []
    for updates in (1, 8 if here else 200):
        fairseq_train(toy, tmp_path, *half, "--max-update", updates, arch=arch)
        saved = load_checkpoint(checkpoint)
        losses.append(saved["extra_state"]["val_loss"])
    assert 0 <= losses[1] < losses[0] < torch.inf
    assert saved["cfg"]["common"]["fp16"]
    assert all(weights.isfinite().all() for weights in saved["model"].values())
    assert any("momentum" in state for state in saved["last_optimizer_state"]["state"].values())
    lowres("pack", toy, checkpoint, "--out", tmp_path / "model")
    translate = "translate", tmp_path / "model", "-i", toy / "text/test.tagged.kn"
    generate = "generate", toy, "--path", checkpoint
    on_cpu = lowres(*translate, "--cpu").lines
    generated = write(tmp_path / "generated", fairseq(*generate, "--cpu").lines)
    assert lowres("collect", toy, generated).lines == on_cpu
    assert len(detokenized(fairseq(*generate, *here, "--fp16").out)) == len(on_cpu) == 60
    if not here:
        assert lowres(*translate).lines == lowres(*translate, "--cpu", "--no-int8").lines


@pytest.mark.parametrize("variant", VARIANTS)
def test_bfloat16_serves_training_only_and_keeps_the_gradient(data, variant, monkeypatch):
    monkeypatch.setattr("fairseq_lowres.models.base.has_fast_bfloat16", lambda device: True)
    # oneDNN has no bfloat16 LSTM for a CPU that lacks the instructions.
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    (task, mixed), (_, plain) = build(data, variant), build(data, f"{variant} --no-cpu-bfloat16")
    source, target = batch(task, [7, 3, 5]), torch.randint(4, 100, (3, 6))
    assert torch.equal(mixed(source, None, target)[0], plain(source, None, target)[0])
    gradients = []
    for model, dtype in ((mixed, torch.bfloat16), (plain, torch.float32)):
        torch.manual_seed(0)
        logits, _ = model.train()(source, None, target)
        assert logits.dtype == dtype
        nn.functional.cross_entropy(logits.float().mT, target.flip(1)).backward()
        gradients.append(torch.cat([weights.grad.flatten() for weights in model.parameters()]))
    assert gradients[0].dtype == torch.float32
    assert (gradients[0] - gradients[1]).norm() < 0.1 * gradients[1].norm()


def test_wide_concatenated_factors_train_with_tied_embeddings(data, tmp_path):
    options = (
        "--encoder-embed-dim 512 --factor-merge concat --factor-embed-dim 16 --share-all-embeddings"
    )
    fairseq_train(data, tmp_path, *options.split(), "--max-update", 2, "--valid-beam", 0)
    weights = load_checkpoint(tmp_path / "checkpoint_last.pt")["model"]
    assert weights["encoder.embedding.factors.0.weight"].size(1) == 16
    assert torch.equal(weights["encoder.embedding.words.weight"], weights["decoder.output.weight"])


def test_the_architectures_have_the_papers_sizes(data):
    _, base = build(data, "lowres_transformer_base", small=False)
    shape = base.decoder.attention[0].shape
    assert (len(base.encoder.attention), len(base.decoder.attention)) == (6, 6)
    assert (shape.width, shape.hidden, shape.heads) == (512, 2048, 8)
    sizes = {}
    for arch in ARCHS[2:]:
        _, model = build(data, arch, small=False)
        encoder, decoder = model.encoder.lstm, model.decoder.lstm
        sizes[arch] = (
            encoder.input_size,
            encoder.hidden_size,
            decoder.input_size,
            decoder.num_layers,
        )
    assert sizes == {
        "lowres_lstm": (300, 512, 300, 2),
        "lowres_lstm_attention": (256, 512, 256 + 512, 2),
        "lowres_rnn": (500, 500, 500 + 500, 2),
        "lowres_brnn": (500, 250, 500 + 500, 2),
    }


@torch.no_grad()
def test_additive_attention_follows_the_papers_equations(data):
    task, model = build(data, "lowres_lstm_attention")
    source, target, decoder = batch(task, [5]), torch.tensor([[2, 9, 7]]), model.decoder
    encoded = model.encoder(source)
    states = encoded["states"][0]
    state = encoded["hidden"][0], encoded["cell"][0]
    matrix = torch.cat([decoder.from_state.weight, decoder.from_source.weight], dim=1)
    expected = []
    for embedded in decoder._embed(target)[0]:
        joined = torch.cat([state[0][-1].expand_as(states), states], dim=1)
        context = ((joined @ matrix.T).tanh() @ decoder.score).softmax(0) @ states
        output, state = decoder.lstm(torch.cat([embedded, context])[None], state)
        expected.append(decoder.output(output))
    torch.testing.assert_close(model(source, None, target)[0][0], torch.cat(expected))


@torch.no_grad()
def test_without_teacher_forcing_the_true_words_are_not_read(data):
    task, model = build(data, "lowres_lstm --teacher-forcing-ratio 0")
    source, targets = batch(task, [5]), torch.tensor([[[2, 9, 7]], [[2, 8, 6]]])
    assert torch.equal(*(model.train()(source, None, target)[0] for target in targets))
    assert not torch.equal(*(model.eval()(source, None, target)[0] for target in targets))


def test_stepping_an_lstm_gives_torchs_values_and_gradients():
    lstm, inputs = nn.LSTM(5, 4, 2, batch_first=True), torch.randn(3, 6, 5, requires_grad=True)
    stepped = SteppedLSTM(lstm, 3, nn.Identity())
    hidden, cell = [torch.zeros(3, 4)] * 2, [torch.zeros(3, 4)] * 2
    steps = [stepped.step(stepped.read(x[:, :3]), x[:, 3:], hidden, cell) for x in inputs.unbind(1)]
    results = [
        (outputs, torch.autograd.grad(outputs.sin().sum(), [inputs, *lstm.parameters()]))
        for outputs in (torch.stack(steps, 1), lstm(inputs)[0])
    ]
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("lengths", [[2, 6, 2], [1, 6, 3, 2, 5, 4]])
def test_an_lstm_never_reads_padding(lengths):
    lstm, inputs = (
        nn.LSTM(5, 4, 2, batch_first=True, bidirectional=True),
        torch.randn(len(lengths), 6, 5),
    )
    outputs, hidden, cell = run_lstm(lstm, inputs, torch.tensor(lengths))
    for row, length in enumerate(lengths):
        torch.testing.assert_close(
            (outputs[row, :length], (hidden[row], cell[row])), lstm(inputs[row, :length])
        )


@torch.no_grad()
def test_the_quick_kernels_for_searching_are_torchs():
    inputs, layer = 5 * torch.randn(3, 40, 9), nn.Linear(9, 6)
    torch.testing.assert_close(tanh(inputs), inputs.tanh())
    torch.testing.assert_close(linear(inputs, layer.weight, layer.bias), layer(inputs))


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(333, 301))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.02)


@torch.no_grad()
# Embeddings that start from the corpus are longer, which blurs the positions.
@pytest.mark.parametrize(("lexical", "share"), [(False, 0.75), (True, 0.4)])
def test_the_small_transformer_starts_with_heads_on_its_neighbours(data, lexical, share):
    task, model = build(data, "lowres_transformer", small=False, from_checkpoint=not lexical)
    attention = model.encoder.attention[0]
    states = add_positions(model.encoder.embedding(batch(task, [60])), torch.arange(60))[0]
    queries, keys, _ = (
        attention.query_key_value(attention.norm(states)).view(60, 3, 4, -1).unbind(1)
    )
    favourites = torch.einsum("qhd,khd->hqk", queries, keys).argmax(-1)
    offsets = favourites[:2] - torch.arange(60)
    assert (offsets == torch.tensor([[-1], [1]])).float().mean(1).min() > share


@pytest.mark.parametrize("vocabulary", ["--whole-words", "--vocab-size=400"])
def test_the_small_transformer_starts_with_each_word_near_its_translation(tmp_path, vocabulary):
    chance = random.Random(0)
    words = {f"{start}a": f"o{end}" for start, end in pairwise("bdfghklmn")}
    lines = [chance.sample([*words], 4) for _ in range(200)]
    write(tmp_path / "train.aa", map(" ".join, lines))
    write(tmp_path / "train.bb", (" ".join(map(words.get, line)) for line in lines))
    corpus = "-s", "aa", "-t", "bb", "--train", tmp_path / "train"
    lowres("prepare", *corpus, vocabulary, "--out", tmp_path / "data")
    task, model = build(tmp_path / "data", "lowres_transformer", small=False)
    sources, targets = (
        table.weight[[dictionary.index(units.split(word)[0]) for word in side]]
        for table, dictionary, units, side in (
            (model.encoder.embedding.words, task.src_dict, task.codec.source_units, words),
            (model.decoder.embedding, task.tgt_dict, task.codec.target_units, words.values()),
        )
    )
    assert (sources @ targets.T).argmax(1).tolist() == [*range(len(words))]


def test_opennmts_initialisation_draws_every_weight_evenly(data):
    _, model = build(data, "lowres_brnn --param-init 0.1")
    for weights in (model.decoder.embedding.weight, model.encoder.lstm.weight_hh_l0):
        assert weights.abs().max() <= 0.1
        assert weights.std().item() == pytest.approx(0.1 / 3**0.5, 0.05)
