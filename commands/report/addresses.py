"""Addresses as people read them."""

import re
import unicodedata
from urllib.parse import quote, unquote

from ada_url import idna

from scrapy_forager.policies.scope.seeds import as_url, shown

# In `?from=http://a.org&mail=b@c.org` there is none.
_LOGIN = re.compile(r"(?<=://)(?![^\s/:@&]*&\w+=)[^\s/?#\"]*@")
_REDIS_PASSWORD = re.compile(r"\b((?:rediss?|unix)://[^\s?]{0,500}\?\S{0,500}?password=)[^\s&']*")
_PARTS = re.compile(r"(https?://)?([^/?#:]*)(.*)", re.DOTALL)
_ESCAPED = re.compile(r"(?:%[89a-f][0-9a-f])+", re.IGNORECASE)  # an ASCII escape may change the meaning
# Letters and marks by their category, which are drawn as nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_ALPHABETS_ALIKE = {"LATIN", "CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE"}


def without_logins(text: str) -> str:
    """Any text, less the user names and passwords in its URLs."""
    text = _LOGIN.sub("", text) if "@" in text else text
    return _REDIS_PASSWORD.sub(r"\1...", text) if "password=" in text else text


def as_typed(text: str) -> str:
    """A line of addresses for its field again. Where a word is no URL, more of it may be a password."""
    return re.sub(r"\S+", lambda word: word[0] if as_url(word[0]) else shown(word[0]), without_logins(text))


def readable(url: str) -> str:
    """A URL or a host in its own script. Only letters and digits are decoded, so none passes for another."""
    parts = _PARTS.fullmatch(without_logins(url))
    assert parts
    scheme, host, rest = parts.groups("")
    return scheme + ".".join(map(_label, host.split("."))) + _ESCAPED.sub(_decoded, rest)


def _label(label: str) -> str:
    if not label.startswith("xn--"):
        return label
    text = idna.decode(label)
    alphabets = {unicodedata.name(letter, "").partition(" ")[0] for letter in text} & _ALPHABETS_ALIKE
    return text if len(alphabets) < 2 and all(map(_is_plain, text)) else label


def _decoded(escapes: re.Match[str]) -> str:
    try:
        text = unquote(escapes[0], errors="strict")
    except UnicodeDecodeError:
        return escapes[0]
    return "".join(letter if _is_plain(letter) else quote(letter) for letter in text)


def _is_plain(letter: str) -> bool:
    return letter.isascii() or (unicodedata.category(letter)[0] in "LMN" and not _BLANK.match(letter))
