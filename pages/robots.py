"""What a site asks of crawlers: robots.txt (RFC 9309), meta robots and the X-Robots-Tag header."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable
from contextlib import suppress

from protego import Protego

MAX_SIZE = 512 * 1024  # bytes; the RFC asks for at least 500 KiB

_TOKEN = re.compile(r"[\w-]+", re.ASCII)
_COMPATIBLE = re.compile(r"\bcompatible;\s*(?!MSIE\b)([\w-]+)", re.ASCII | re.IGNORECASE)
_CONTACT = re.compile(r"\([^)]*\)|\S*(?:://|@)\S*")
_CRAWLER = re.compile(r"[\w-]*(?:bot|crawler|spider|forager)[\w-]*", re.ASCII | re.IGNORECASE)

# Every spelling of the line that Protego accepts.
_AGENT_LINE = re.compile(r"\s*user(?:-|\s*)agent(?:\s*:|\s)\s*([^\s#]*)", re.IGNORECASE)
_US, _OTHERS = "us", "others"

_MEANINGS = {"noindex": {"noindex"}, "nofollow": {"nofollow"}, "none": {"noindex", "nofollow"}}
# Before a colon, any other word is the name of a crawler.
_WITH_VALUE = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
_LABEL = re.compile(r"\s*([a-z*][\w*-]*)\s*:")


def product_token(user_agent: str) -> str:
    """The name by which robots rules address the crawler that sends this User-Agent, in lower case."""
    if user_agent.lstrip().lower().startswith("mozilla/"):
        if named := _COMPATIBLE.search(user_agent):
            return named[1].lower()
        if named := _CRAWLER.search(_CONTACT.sub(" ", user_agent)):
            return named[0].lower()
    first = _TOKEN.search(user_agent)
    return first[0].lower() if first else ""


class RobotsRules:
    """The part of one robots.txt that applies to the crawler named `token`."""

    def __init__(self, body: bytes, token: str) -> None:
        # The RFC demands UTF-8, but the owner of a file saved as UTF-16 means its rules all the same.
        encoding = "utf-16" if body.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
        lines = _whole_lines(body).decode(encoding, errors="ignore").splitlines()
        self._rules = Protego.parse("\n".join(_rename_agent(line, token.lower()) for line in lines))
        self.delay: float | None = self._seconds_per_request()

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, _US)

    def _seconds_per_request(self) -> float | None:
        delay = self._rules.crawl_delay(_US)
        if rate := self._rules.request_rate(_US):
            with suppress(OverflowError):
                return max(delay or 0, rate.seconds / rate.requests)
        return delay


def _whole_lines(body: bytes) -> bytes:
    """Cut an oversized file between lines, as half a rule would cover more than the whole one."""
    if len(body) <= MAX_SIZE:
        return body
    return body[: max(body.rfind(end, 0, MAX_SIZE + 1) for end in (b"\n", b"\r")) + 1]


def _rename_agent(line: str, token: str) -> str:
    """Decide here whom a User-agent line names: Protego would let `for` govern `forager`."""
    agent = _AGENT_LINE.match(line)
    if not agent or agent[1] == "*":
        return "User-agent: *" if agent else line
    name = _TOKEN.match(agent[1].lstrip("*"))
    return f"User-agent: {_US if name and name[0].lower() == token else _OTHERS}"


def directives(values: Iterable[str], token: str) -> frozenset[str]:
    """Which of `noindex` and `nofollow` these meta robots contents or X-Robots-Tag values ask of us."""
    found: set[str] = set()
    for value in values:
        ours = True
        for part in re.split("[,;]", value.lower()):
            label = _LABEL.match(part)
            words = part
            if label and label[1] not in _WITH_VALUE:
                # A crawler's name holds until the next name or the end of the value.
                ours = label[1] in (token.lower(), "robots", "*")
                words = part[label.end() :]
            if ours:
                for word in re.sub(r":\s*", ":", words).split():
                    found.update(_MEANINGS.get(word, ()))
    return frozenset(found)
