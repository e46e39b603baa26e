"""The patterns of text that is not prose: markup, format placeholders, addresses and code."""

import re
from collections.abc import Callable

import regex

# Every repeat is bounded or possessive, so that no input makes a search slow.
_HTML_TAG = (
    r"""</?[A-Za-z0-9][\w:.-]{0,40}+(?:\s++[\w:.@-]++(?:=(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?)*+"""
    r"\s*+/?>|<!--[^<]*?-->"
)
_BBCODE = r"\[/?(?:[bius]|url|color|size|quote)(?:=[^][\s]++)?\]"
_USFM = r"\\(?:[cv] \d++[a-z]?(?:-\d++)?|\+?[a-z]{1,4}\d?(?:\*|(?![\w\\.])))"
_QUOTE_ENTITY = r"&(?:quot|[lrb]dquo|[lr]aquo|#34|#x22|#822[012]);"
# A mark stands between words or around them, and is no word itself.
MARK = "|".join([_HTML_TAG, _BBCODE, _USFM, _QUOTE_ENTITY])

ADDRESS = (
    r"(?i:[a-z]{3,6}://|www\.)[^\s<>\"]*[^\s.,;:!?)\]<>\"'”’।॥۔،؟]"
    r"|(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]++@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]+)+"
)
_FORMAT = (
    r"(?<!\d)%(?:\d+\$|\(\w++\))?[-+#0]?\d*+(?:\.\d++)?l{0,2}[sdifuxXgGeEcr@]|%\w++%|%\d\b|%%"
    r"|[$%#]?(\{(?:[^{}]{1,200}+|(?-1)){0,20}+\})|\$[A-Za-z_]\w*+"
    r"|\[X\d++X\]"  # what Weblate puts in the place of a variable
)
_CODE = (
    r"`[^`]{1,200}+`|&#?\w{1,10};|\\[nrt]"
    r"|(?<![\w./\\-])(?:[A-Z]:\\|~?/(?=[\w.-]++/))[\w./\\-]*\w"  # a path
    r"|(?<![\w-])--[a-z][a-z0-9-]*+|(?<!\w)[@#][A-Za-z]\w++"
    r"|(?<![\w.])(?:[A-Za-z][A-Za-z0-9.]*+(?:_++[A-Za-z0-9]++)++(?:\(\))?|[A-Za-z][\w.]*+\(\))"
    r"|(?<![\w.-])[A-Za-z0-9-]++(?:\.[a-z0-9-]+)*\.(?:com|org|net|gov|edu|html?|pdf|txt|py|docx?)\b"
)
# A literal is a word that must come out exactly as it went in.
LITERAL = "|".join([ADDRESS, _FORMAT, _CODE])

MARKUP = regex.compile(f"(?P<mark>{MARK})|{LITERAL}")
# All markup has one of these, and looking for them is far quicker than the pattern.
may_have_markup = re.compile(
    r"[<\[\\&@%{$`/#_(.-](?:(?<![-(.])|(?<=-)-|(?<=\()\)|(?<=\.)\S)"
).search
# Markup may have spaces inside, and is still part of one word.
_WORD = regex.compile(rf"(?:{MARK}|{_FORMAT}|`[^`]{{1,200}}+`|\S)++")
ZERO_WIDTH_SPACE = "\u200b"
_IRREGULAR = re.compile(rf"[<{{`\\{ZERO_WIDTH_SPACE}]")

_BLOCK_TAG = r"</?(?i:p|div|br|hr|li|[uo]l|t[rdh]|table|h[1-6]|blockquote)(?:\s[^<>]*+|/)?>"
_BLOCK_USFM = (
    r"\\(?:[cv] \d++[a-z]?(?:-\d++)?|[fx] [-+]|(?:fr|xo) \S++|[fx]\*"
    r"|(?:[pmqsrbdh]|nb|pi|mi|li|mt|ms|q[rcm]|sp|toc|i[pso]|t[rhc]|f[tqk]|xt)\d?(?![\w*\\.]))"
)
# What stands between the cells of a line, which are translated each on its own.
SEPARATOR = regex.compile(rf"\t|{_BLOCK_TAG}|{_BLOCK_USFM}")


def splits_at_spaces(line: str) -> bool:
    return not _IRREGULAR.search(line)


def split_words(line: str) -> list[str]:
    if splits_at_spaces(line):
        return line.split()
    return [word[0] for word in _WORD.finditer(line.replace(ZERO_WIDTH_SPACE, " "))]


def replace_markup(text: str, by: str | Callable[[regex.Match[str]], str]) -> str:
    return MARKUP.sub(by, text) if may_have_markup(text) else text


def around_markup(text: str, change: Callable[[str], str]) -> str:
    """Changes the prose and leaves the markup as it is."""
    if not may_have_markup(text):
        return change(text)
    parts: list[str] = []
    done = 0
    for found in MARKUP.finditer(text):
        parts += change(text[done : found.start()]), found[0]
        done = found.end()
    return "".join(parts) + change(text[done:])
