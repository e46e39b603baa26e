"""Write a recipe's sample corpus: generate.py SOURCE_LANG TARGET_LANG FOLDER.

The words and patterns in the .tsv files beside this one are model-written and not checked by a
speaker. A row is `slot, source, target`; a row of the slot `sentence` arranges the others.
"""

import random
import re
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

SIZES = {"test": 60, "valid": 60, "train": 900}


def all_pairs(grammar: Path) -> list[tuple[str, str]]:
    slots = defaultdict(list)
    for row in grammar.read_text("utf-8").splitlines():
        slot, source, target = row.split("\t")
        slots[slot].append((source, target))
    pairs = []
    for source, target in slots["sentence"]:
        names = re.findall(r"{(\w+)}", source)
        for choice in product(*(slots[name] for name in names)):
            sources, targets = (
                dict(zip(names, side, strict=True)) for side in zip(*choice, strict=True)
            )
            pairs.append((source.format(**sources), target.format(**targets)))
    return pairs


def main(source_lang: str, target_lang: str, folder: Path) -> None:
    pairs = all_pairs(Path(__file__).with_name(f"{source_lang}-{target_lang}.tsv"))
    chosen = random.Random(0).sample(pairs, sum(SIZES.values()))
    folder.mkdir(parents=True, exist_ok=True)
    for split, size in SIZES.items():
        part, chosen = chosen[:size], chosen[size:]
        for lang, lines in zip((source_lang, target_lang), zip(*part, strict=True), strict=True):
            (folder / f"{split}.{lang}").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
