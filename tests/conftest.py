import random
from types import SimpleNamespace

import pytest
from helpers import corpus_options, fairseq_train, lowres, write_corpus, write_sample
from hypothesis import settings

pytest_plugins = ["serving"]

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The slowest go first, so that no worker is left with them at the end."""
    items.sort(key=lambda item: item.path.name != "test_recipes.py")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The recipe's Kannada-Tulu sample, tagged inline."""
    return write_sample(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def data(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    lowres("prepare", *corpus_options(sample), "--vocab-size", 200, "--out", folder)
    return folder


@pytest.fixture(scope="session")
def trained(data, tmp_path_factory):
    """A factored model that has learned the sample, by stock fairseq-train and `lowres pack`."""
    folder = tmp_path_factory.mktemp("trained")
    schedule = (
        "--lr-scheduler lowres_linear --max-update 500 --validate-interval 99 --save-interval 99"
    )
    fairseq_train(data, folder, *schedule.split())
    checkpoint = folder / "checkpoint_last.pt"
    lowres("pack", data, checkpoint, "--out", folder / "model")
    return SimpleNamespace(data=data, checkpoint=checkpoint, model=folder / "model")


@pytest.fixture(scope="session")
def homonyms(tmp_path_factory):
    """Word for word, except that only its tag says what `bat` means."""
    folder = tmp_path_factory.mktemp("homonyms")
    words = {"N|bat": "owl", "V|bat": "hit", "N|cat": "lynx", "V|run": "dash", "A|red": "pink"}
    chance = random.Random(0)
    for split, size in {"train": 2000, "valid": 20, "test": 60}.items():
        sources = [chance.choices(list(words), k=chance.randint(1, 3)) for _ in range(size)]
        write_corpus(
            folder / split, [(" ".join(line), " ".join(map(words.get, line))) for line in sources]
        )
    return folder
