"""The review page of `lowres serve`, in a real browser."""

import re
import shutil

import pytest
import requests
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait
from serving import KEY, MARKUP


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
