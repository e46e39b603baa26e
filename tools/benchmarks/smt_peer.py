"""`smt` beside Thot, the phrase-based system of sil-machine, on the same cleaned training text.

Thot runs as that package's own build job sets it up: an HMM aligner, its Latin tokenizer and its
truecaser. It tunes on a tenth of its training pairs and cannot be given a valid set, so ours gets
none either, and holds out its own. Make its environment with: pip install 'sil-machine[thot]'
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def run_thot(step: str, model: Path, *files: Path) -> None:
    """This runs in Thot's environment."""
    import machine
    from machine.corpora import TextFileTextCorpus
    from machine.tokenization import LatinWordDetokenizer, LatinWordTokenizer
    from machine.translation import UnigramTruecaser, UnigramTruecaserTrainer
    from machine.translation.thot import ThotSmtModel, ThotSmtModelTrainer

    words, config, casing = LatinWordTokenizer(), model / "smt.cfg", model / "casing"
    if step == "train":
        shutil.copytree(Path(machine.__file__).parent / "jobs/thot/thot-new-model", model)
        source, target = map(TextFileTextCorpus, files)
        corpus = source.align_rows(target)
        for trainer in (
            ThotSmtModelTrainer("hmm", corpus, config, words, words, True, True),
            UnigramTruecaserTrainer(casing, target, words),
        ):
            trainer.train()
            trainer.save()
    else:
        joiner, truecaser = LatinWordDetokenizer(), UnigramTruecaser(casing)
        engine = ThotSmtModel("hmm", config, words, words, joiner, True, True, truecaser)
        found = engine.translate_batch(files[0].read_text("utf-8").splitlines())
        files[1].write_text("".join(f"{one.translation}\n" for one in found), "utf-8")


def timed(*command: object, **environment: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [*map(str, command)], check=True, stdout=sys.stderr, env=os.environ | environment
    )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path, metavar="VENV")
    parser.add_argument("langs", nargs=2, metavar="LANG")
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    args = parser.parse_args()
    (source, target), lowres = args.langs, (sys.executable, "-m", "fairseq_lowres")
    thot, test = (args.environment / "bin/python", __file__, "--thot"), args.data / f"test.{source}"
    langs = "-s", source, "-t", target
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        timed(*lowres, "clean", *langs, args.data / "train", "--out", work / "clean")
        train = [work / f"clean/clean.{lang}" for lang in args.langs]
        ours = *lowres, "train", *langs, "--train", *train, "--system", "smt", "--no-clean"
        times = {
            "Thot": (
                timed(*thot, "train", work / "theirs", *train),
                timed(*thot, "translate", work / "theirs", test, work / "Thot"),
            ),
            "smt": (
                timed(*ours, "--out", work / "ours"),
                timed(*lowres, "translate", work / "ours", "-i", test, "-o", work / "smt"),
            ),
        }
        for name, (training, translating) in times.items():
            print(f"{name}: training {training:.1f} s, translating {translating:.1f} s", flush=True)
        scoring = "--lang", target, "--ref", args.data / f"test.{target}", "--baseline", "Thot"
        scoring += "--metrics", "bleu,chrf", "--sacrebleu-defaults"
        subprocess.run([*lowres, "score", *scoring, work / "Thot", work / "smt"], check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--thot"]:
        run_thot(sys.argv[2], *map(Path, sys.argv[3:]))
    else:
        main()
