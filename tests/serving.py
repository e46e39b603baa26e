"""Running servers, for the tests of the API and of the review page."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from threading import Thread

import pytest
import requests
import uvicorn
from helpers import ENVIRONMENT, lowres, write_corpus

from fairseq_lowres import load
from fairseq_lowres.server.application import create_application
from fairseq_lowres.server.catalogue import Catalogue
from fairseq_lowres.server.served_model import ServedModel

WORDS = {"red": "pupa", "dog": "aja", "sees": "ri", "big": "nla", "house": "ile", "water": "omi"}
PAIR = {"source": "en", "target": "yo"}
KEY = "a-key-for-tests"
MARKUP = "<img src=x onerror=\"document.title='ran'\"> &amp;"


class Server:
    def __init__(self, model):
        self.model, self.port = model, 0
        self.start()

    def start(self):
        command = [sys.executable, "-m", "fairseq_lowres", "serve", self.model, "--port"]
        self.process = subprocess.Popen(
            [*command, str(self.port)], env=ENVIRONMENT, stderr=subprocess.PIPE, text=True
        )
        waiting = "warming", "compiling"
        ready = next(line for line in self.process.stderr if not line.startswith(waiting))
        self.url, self.port = re.search(r"(http://127\.0\.0\.1:(\d+))/", ready).groups()

    def kill(self):
        self.process.kill()
        assert "Traceback" not in self.process.communicate()[1]

    def post(self, path, headers=None, **fields):
        return requests.post(self.url + path, json=PAIR | fields, headers=headers)

    def translate(self, q, **fields):
        return self.post("/translate", q=q, **fields).json()["translatedText"]


@pytest.fixture(scope="module")
def served_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    lines = [(one, other) for one in WORDS for other in WORDS]
    pairs = [(" ".join(line), " ".join(map(WORDS.get, line))) for line in lines]
    corpus = write_corpus(folder / "train", pairs, ("en", "yor"))
    options = ["-s", "en", "-t", "yor", "--system", "rules", "--train", corpus]
    lowres("train", *options, "--out", folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def server(served_model):
    server = Server(served_model)
    try:
        assert not (served_model / "learned").exists(), "warming up must store nothing"
        yield server
    finally:
        server.kill()


@contextmanager
def serving(model, key=None, loopback=True):
    """In this process, and on loopback whatever the application is told."""
    application = create_application(Catalogue([ServedModel(model, load(model))]), key, loopback)
    running = uvicorn.Server(uvicorn.Config(application, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=running.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            running.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def locked(served_model, tmp_path_factory):
    """As on a public address, and with a read-only model."""
    copy = tmp_path_factory.mktemp("locked") / "model"
    shutil.copytree(served_model, copy, ignore=shutil.ignore_patterns("learned"))
    (copy / "learned").touch()  # permissions would not stop root, but a file in its place does
    with serving(copy, KEY, loopback=False) as url:
        yield url
