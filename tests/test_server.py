"""`lowres serve`, through real clients and a real browser."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from threading import Thread
from urllib.parse import urlsplit

import pytest
import requests
import uvicorn
from helpers import ENVIRONMENT, lowres, refusal, write_corpus
from libretranslatepy import LibreTranslateAPI
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from fairseq_lowres import load
from fairseq_lowres.server import limits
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
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    lines = [(one, other) for one in WORDS for other in WORDS]
    pairs = [(" ".join(line), " ".join(map(WORDS.get, line))) for line in lines]
    corpus = write_corpus(folder / "train", pairs, ("en", "yor"))
    options = ["-s", "en", "-t", "yor", "--system", "rules", "--train", corpus]
    lowres("train", *options, "--out", folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def server(model):
    server = Server(model)
    try:
        assert not (model / "learned").exists(), "warming up must store nothing"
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
def locked(model, tmp_path_factory):
    """As on a public address, and with a read-only model."""
    copy = tmp_path_factory.mktemp("locked") / "model"
    shutil.copytree(model, copy, ignore=shutil.ignore_patterns("learned"))
    (copy / "learned").touch()  # permissions would not stop root, but a file in its place does
    with serving(copy, KEY, loopback=False) as url:
        yield url


def test_the_published_client_works(server):
    client = LibreTranslateAPI(server.url)
    assert client.translate("red dog", "en", "yo") == "pupa aja"
    assert client.detect("omi nla")[0] == {"confidence": 100, "language": "yo"}
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": ["yo"]},
        {"code": "yo", "name": "Yoruba", "targets": []},
    ]


def test_weblate_can_save_its_settings_and_translate(server):
    sent = {"headers": {"Referer": "https://weblate.example/"}, "api_key": ""}
    assert server.translate(["test"], target="de", **sent) == ["test"]
    assert server.translate(["red dog", "big [X4X] house"], **sent) == ["pupa aja", "nla [X4X] ile"]


def test_omegat_can_translate_with_a_get(server):
    reply = requests.get(f"{server.url}/translate", PAIR | {"q": "big dog"})
    assert reply.json() == {"translatedText": "nla aja"}


def test_a_form_may_hold_unescaped_utf8(server):
    reply = requests.post(f"{server.url}/translate", "q=dog 😀&source=eng_Latn&target=yor".encode())
    assert reply.json() == {"translatedText": "aja 😀"}


def test_layout_and_markup_are_kept(server):
    assert server.translate([" red\r\n\ndog  \n", ""]) == [" pupa\r\n\naja  \n", ""]
    page = '<meta charset="latin-1"><p title="">{} <b>{}</b> ẹ</p><script>dog</script>'
    assert server.translate(page.format("red", "dog"), format="html") == page.format("pupa", "aja")


def test_each_field_of_a_reply_has_the_shape_of_q(server):
    one = server.post("/translate", q="dog", source="auto", alternatives=2).json()
    assert one.keys() == {"translatedText", "alternatives", "detectedLanguage"}
    assert one["detectedLanguage"] == {"confidence": 100, "language": "en"}
    both = server.post("/translate", q=["dog"] * 2, source="auto", alternatives="2").json()
    assert both == {name: [value] * 2 for name, value in one.items()}


def test_a_suggestion_is_learned_at_once_line_by_line(server):
    reply = server.post("/suggest", q="water sees\nred water", s="omi n wo\nomi pupa")
    assert reply.json() == {"success": True}
    assert server.translate(["red water", "water sees"]) == ["omi pupa", "omi n wo"]


def test_a_file_is_translated_and_its_name_stays_text(server):
    files = {"file": ("../ẹ; x.md", "# dog\n\n*big* house\n")}
    link = requests.post(f"{server.url}/translate_file", PAIR, files=files).json()
    assert link["translatedFileUrl"].startswith(server.url)
    reply = requests.get(link["translatedFileUrl"])
    assert reply.text == "# aja\n\n*nla* ile\n"
    name = "%E1%BA%B9%3B%20x.yor.md"
    assert reply.headers["Content-Disposition"] == f"attachment; filename*=UTF-8''{name}"


@pytest.mark.parametrize(
    ("path", "fields", "status", "message"),
    [
        ("/translate", {"q": ""}, 400, "parameter q"),
        ("/translate", {"q": []}, 400, "parameter q"),
        ("/translate", {"q": [1]}, 400, "parameter q"),
        ("/translate", {"q": "\ud800"}, 400, "JSON"),
        ("/translate", {"q": "a\0"}, 400, "not text"),
        ("/translate", {"q": "dog", "target": "de"}, 400, "has en to yo"),
        ("/translate", {"q": "dog", "format": "pdf"}, 400, "parameter format"),
        ("/translate", {"q": "dog", "alternatives": -1}, 400, "parameter alternatives"),
        ("/translate", {"q": "a" * (limits.MAX_TEXT_CHARACTERS + 1)}, 413, "100,000"),
        ("/translate", {"q": ["a"] * (limits.MAX_TEXTS + 1)}, 413, "1,000"),
        ("/translate", {"q": "a" * limits.MAX_BODY_BYTES}, 413, "10,000,000 bytes"),
        ("/suggest", {"q": "dog\nred", "s": "aja"}, 400, "each line"),
        ("/suggest", {"q": "dog", "s": "a" * 10_001}, 413, "10,000"),
        ("/translate_file", {"file": "dog"}, 400, "parameter file"),
        ("/review/en/yo/documents/none/drafts", {"numbers": [0]}, 404, "no such document"),
    ],
)
def test_a_bad_request_gets_a_clear_error(server, path, fields, status, message):
    reply = server.post(path, **fields)
    assert reply.status_code == status
    assert message in reply.json()["error"]


@pytest.mark.parametrize("name", ["broken.docx", "scan.pdf", "empty.txt"])
def test_a_bad_document_is_refused_by_name(server, name):
    reply = requests.post(f"{server.url}/review/en/yo/documents", files={"file": (name, " ")})
    assert reply.status_code == 400
    assert name in reply.json()["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
    ],
)
def test_loopback_refuses_other_origins_and_hosts(server, headers, status):
    assert server.post("/translate", headers, q="dog").status_code == status


def test_requests_past_the_limit_are_told_to_come_back(locked, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPEN_REQUESTS", 1)
    with socket.create_connection(("127.0.0.1", urlsplit(locked).port)) as slow:
        head = "POST /languages HTTP/1.1\nHost: x\nContent-Length: 1\nExpect: 100-continue\n\n"
        slow.sendall(head.replace("\n", "\r\n").encode())
        assert b" 100 " in slow.recv(1000)
        refused = requests.get(f"{locked}/languages")
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert requests.get(f"{locked}/health").json() == {"status": "ok"}
        slow.sendall(b"a")
        assert b" 200 " in slow.recv(1000)
    assert requests.get(f"{locked}/languages").ok


def test_the_command_refuses_what_is_unsafe_or_impossible(server, tmp_path, monkeypatch):
    monkeypatch.delenv("LOWRES_API_KEY", raising=False)
    assert "needs an API key" in refusal("serve", tmp_path, "--host", "0.0.0.0")
    assert "another --port" in refusal("serve", tmp_path, "--port", server.port)
    (tmp_path / "key").write_text("\n")
    assert "one word" in refusal("serve", tmp_path, "--api-key-file", tmp_path / "key")
    monkeypatch.setenv("LOWRES_API_KEY", "two words")
    assert "one word" in refusal("serve", tmp_path)


def test_with_a_key_only_the_languages_and_settings_are_public(locked):
    assert LibreTranslateAPI(locked, KEY).translate("dog", "en", "yo") == "aja"
    assert requests.get(f"{locked}/languages").ok
    assert requests.get(f"{locked}/frontend/settings").json()["keyRequired"]
    paths = ["translate", "detect", "suggest", "translate_file", "review/en/yo/terms"]
    for key in ("", "wrong", "ẹ"):
        replies = [requests.post(f"{locked}/{path}", {"api_key": key}) for path in paths]
        replies.append(requests.get(f"{locked}/review", {"api_key": key}))
        assert {reply.json()["error"] for reply in replies} == {"the API key is missing or wrong"}


def test_a_read_only_model_says_what_it_cannot_store(locked):
    reply = requests.post(f"{locked}/suggest", PAIR | {"q": "dog", "s": "x", "api_key": KEY})
    assert reply.status_code == 403
    assert "read-only" in reply.json()["error"]


class Page:
    def __init__(self, browser, downloads):
        self.browser, self.downloads = browser, downloads

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, name):
        script = "return [...document.querySelectorAll(arguments[0])].map(n => n[arguments[1]])"
        return self.browser.execute_script(script, selector, name)

    def wait(self, condition):
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def settle(self):
        self.wait(lambda: self.states and self.each("#activity", "value") == [""])

    def open(self, url):
        self.browser.get("about:blank")
        self.browser.get(url)

    def paste(self, *lines):
        self.wait(self.find("#start").is_displayed)
        box = self.find("#new textarea")
        self.browser.execute_script("arguments[0].value = arguments[1]", box, "\n".join(lines))
        self.find("#new .main").click()
        self.settle()

    def press(self, *keys, holding=None):
        actions = ActionChains(self.browser)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def retype(self, *keys):
        self.press("a", holding=Keys.CONTROL)
        self.press(*keys)

    def download(self, name):
        self.find("#download").click()
        path = self.downloads / name
        self.wait(lambda: path.exists() and path.stat().st_size)
        return path.read_text("utf-8")

    @property
    def texts(self):
        return self.each(".line textarea", "value")

    @property
    def states(self):
        return self.each(".line .state", "textContent")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("Chromium and its driver are not installed")
    downloads, options = tmp_path_factory.mktemp("downloads"), webdriver.ChromeOptions()
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    options.arguments.extend(["--headless", "--no-sandbox", offline])
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield Page(browser, downloads)


@pytest.fixture
def page(browser, server):
    browser.open(server.url)
    yield browser
    # Refusals are meant, but a script's error or a blocked asset is not.
    assert [one for one in browser.browser.get_log("browser") if one["source"] != "network"] == []


# Holds back the replies with drafts until `release()` is called.
HOLD_DRAFTS = """
const fetch = window.fetch, gate = new Promise(resolve => window.release = resolve);
window.fetch = async (...call) => {
  const reply = await fetch(...call);
  if (call[0].endsWith("drafts")) { window.held = true; await gate; }
  return reply;
};
"""


def test_approving_redrafts_only_the_lines_that_are_untouched(page, server):
    page.paste(*["big red house"] * 3)
    page.browser.execute_script(HOLD_DRAFTS)
    page.retype("ile nla pupa", Keys.ENTER)
    page.wait(lambda: page.browser.execute_script("return window.held"))
    page.press(" mi")
    page.browser.execute_script("release()")
    page.settle()
    page.press("!")
    assert page.texts == ["ile nla pupa", "nla pupa ile mi!", "ile nla pupa"]
    assert page.states == ["✓ approved", "edited", "from memory"]
    assert page.download("big red house big red.yor.txt").split("\n") == page.texts

    page.find(".line textarea").click()
    page.find(".current .reset").click()
    page.settle()
    assert page.texts[0] == page.texts[2] == server.translate("big red house") != "ile nla pupa"


def test_a_term_is_added_in_place_and_an_alternative_is_taken(page):
    page.paste("lantern sees lantern", "big dog sees", "house water dog")
    least = min(page.states, key=lambda state: int(re.search(r"\d+", state)[0]))
    assert [state for state in page.states if "doubtful" in state] == [least]
    page.browser.execute_script(
        "const text = arguments[0].firstChild; getSelection().setBaseAndExtent(text, 0, text, 7)",
        page.find(".source"),
    )
    page.press("g", holding=Keys.CONTROL)
    page.press("atupa", Keys.ENTER)
    page.wait(lambda: page.texts[0] == "atupa ri atupa")
    page.retype("other", Keys.ARROW_LEFT)
    page.press(Keys.TAB, Keys.ENTER)
    assert (page.texts[0], page.states[0]) == ("atupa ri atupa", "edited")
    page.press("g", holding=Keys.CONTROL)
    page.wait(lambda: page.each("#terms bdi", "textContent") == ["lantern", "atupa"])
    page.find("#terms button").click()
    page.wait(lambda: not page.each("#terms li", "id"))


def test_a_long_document_is_paged_and_comes_back_whole(page, tmp_path):
    numbers = range(1, 151)
    (path := tmp_path / "long.md").write_text("".join(f"- **dog** {n}\n" for n in numbers))
    page.wait(page.find("#start").is_displayed)
    page.find("[name=file]").send_keys(str(path))
    page.settle()
    page.find("#later").click()
    assert page.each(".number", "textContent") == list(map(str, numbers[100:]))
    assert page.download("long.yor.md") == "".join(f"- **aja** {n}\n" for n in numbers)


def test_any_text_stays_text_and_fits_a_phone(page):
    phone = {"width": 340, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    lines = ["Ram چھُ یِتھ کٲشُر۔", MARKUP, "x" * 150]
    page.paste(*lines)
    assert page.each(".source", "textContent") == lines
    assert page.each(".source", "dir") == ["rtl", "ltr", "ltr"]
    page.retype("Ram کٲشُر")
    assert page.each(".line textarea", "dir")[0] == "rtl"
    assert page.each("img", "src") == []
    assert page.each("html", "scrollWidth")[0] <= phone["width"]
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_the_page_asks_for_the_key_and_works_on_a_read_only_model(page, locked):
    page.open(locked)
    page.wait(page.find("#unlock").is_displayed)
    page.press(KEY, Keys.ENTER)
    page.paste("dog")
    assert page.find("#read-only").is_displayed()
    page.retype("ajá", Keys.ENTER)
    assert page.download("dog.yor.txt") == "ajá"


def test_work_survives_a_kill_and_a_reload(page, server):
    page.paste("sees big water", "house sees red")
    page.retype("ri okun", Keys.ENTER)
    page.settle()
    assert server.post("/suggest", q="dog dog dog", s="awon aja").ok
    server.kill()
    page.retype("typed offline")
    page.wait(lambda: "does not answer" in page.find("#problem").text)
    address = page.browser.current_url
    page.open("about:blank")
    server.start()
    page.open(address)
    page.settle()
    assert (page.texts, page.states) == (["ri okun", "typed offline"], ["✓ approved", "edited"])
    stored = requests.get(address.replace("#", "review")).json()["lines"]
    assert [line["text"] for line in stored] == page.texts
    assert server.translate(["sees big water", "dog dog dog"]) == ["ri okun", "awon aja"]
