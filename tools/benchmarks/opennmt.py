"""OpenNMT-py's speed at the sizes of our architectures, by its own clocks."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from fairseq_lowres.corpus.lines import read_lines, write_lines
from fairseq_lowres.encoding.codec import Codec


def transformer(layers: tuple[int, int], width: int, hidden: int, heads: int) -> dict[str, object]:
    kinds = dict.fromkeys(("encoder_type", "decoder_type"), "transformer")
    sizes = {"hidden_size": width, "word_vec_size": width, "transformer_ff": hidden, "heads": heads}
    depths = dict(zip(("enc_layers", "dec_layers"), layers, strict=True))
    others = {"position_encoding": True, "dropout": [0.1], "attention_dropout": [0]}
    return kinds | sizes | depths | others | {"self_attn_type": "scaled-dot"}


SIZES = {
    "lowres_transformer": transformer((3, 2), 192, 512, 4),
    "lowres_transformer_base": transformer((6, 6), 512, 2048, 8),
    "lowres_rnn": {"encoder_type": "rnn"},  # these two are its defaults
    "lowres_brnn": {"encoder_type": "brnn"},
}
TRAINING: dict[str, object] = {
    "batch_type": "tokens",
    "batch_size": 1024,
    "bucket_size": 8192,
    "num_workers": 0,
    "optim": "adam",
    "learning_rate": 1e-4,
    "label_smoothing": 0.1,
    "max_grad_norm": 1,
    "share_embeddings": True,
    "share_decoder_embeddings": True,
}
DECODING = {"beam_size": 5, "batch_size": 250, "max_length_ratio": 0, "report_time": True}


def measure_opennmt(
    environment: Path, data: Path, arch: str, updates: int, sentences: int, length: int
) -> tuple[float, float]:
    """Target tokens a second in training, and sentences a second in decoding, on the CPU."""

    def run(command: str, settings: dict[str, object]) -> str:
        (work / "config").write_text(json.dumps(settings))  # JSON is YAML
        call = [environment / "bin" / f"onmt_{command}", "-config", work / "config"]
        done = subprocess.run(call, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        return done.stderr

    codec = Codec.load(data)
    source, target = (
        data / "segmented" / f"train.{lang}" for lang in (codec.source_lang, codec.target_lang)
    )
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        corpus: dict[str, object] = {
            "data": {"train": {"path_src": str(source), "path_tgt": str(target)}},
            "save_data": f"{work}/data",
            "src_vocab": f"{work}/vocabulary",
            "share_vocab": True,
        }
        run("build_vocab", corpus | {"n_sample": -1})
        steps = {"train_steps": 2 * updates, "report_every": updates, "save_model": f"{work}/model"}
        training_log = run("train", corpus | TRAINING | steps | SIZES[arch])

        lines = sorted(read_lines(source), key=lambda line: len(line.split()))
        write_lines(work / "input", lines[(len(lines) - sentences) // 2 :][:sentences])
        files = {"model": [f"{work}/model_step_{2 * updates}.pt"], "src": f"{work}/input"}
        output = {"output": f"{work}/output", "min_length": length, "max_length": length}
        decoding_log = run("translate", DECODING | files | output)
    seconds = re.findall(r"Total translation time \(s\): ([\d.]+)", decoding_log)[0]
    return float(re.findall(r"/ *(\d+) tok/s", training_log)[-1]), sentences / float(seconds)
