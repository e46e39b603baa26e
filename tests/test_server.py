"""The API of `lowres serve`, through real clients."""

import socket
from urllib.parse import urlsplit

import pytest
import requests
from helpers import refusal
from libretranslatepy import LibreTranslateAPI
from serving import KEY, PAIR

from fairseq_lowres.server import limits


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
