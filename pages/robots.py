"""What a site asks of crawlers: robots.txt (RFC 9309), meta robots and the X-Robots-Tag header."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from urllib.parse import quote, unquote

from protego import Protego

MAX_SIZE = 512 * 1024  # bytes; the RFC asks for at least 500 KiB

_TOKEN = re.compile(r"[\w-]+", re.ASCII)
_COMPATIBLE = re.compile(r"\bcompatible;\s*(?!MSIE\b)([\w-]+)", re.ASCII | re.IGNORECASE)
_CONTACT = re.compile(r"\([^)]*\)|\S*(?:://|@)\S*")
_CRAWLER = re.compile(r"[\w-]*(?:bot|crawler|spider|forager)[\w-]*", re.ASCII | re.IGNORECASE)

# Every spelling of the line that Protego accepts.
_AGENT_LINE = re.compile(r"\s*user(?:-|\s*)agent(?:\s*:|\s)\s*([^\s#]*)", re.IGNORECASE)
_US, _OTHERS = "us", "others"

_PATTERN_START = re.compile(r"[/*]|$")
_UNDECODED = re.compile("[\udc80-\udcff]")
_HIGH_ESCAPES = re.compile(r"(?:%[89A-F][0-9A-F])+", re.IGNORECASE)
_OCTET = re.compile(rb"[~\x80-\xff]|%(7E|[89A-F][0-9A-F])", re.IGNORECASE)
# What the web's files are saved in, where not in UTF-8. A robots.txt seldom says which, or says so truly.
_LEGACY_ENCODINGS = (
    *(f"cp{number}" for number in (*range(1250, 1259), 866, 874, 932, 949, 950)),
    *(f"iso8859-{number}" for number in (2, 5, 7, 15)),
    *("koi8-u", "gb18030", "euc-jp"),
)

_MEANINGS = {"noindex": {"noindex"}, "nofollow": {"nofollow"}, "none": {"noindex", "nofollow"}}
_WITH_VALUE = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
_LABEL = re.compile(r"\s*([a-z*][\w*-]*)\s*:")
# A directive follows the name of a crawler. What has a value instead, as `revisit-after` has, names none.
_DIRECTIVE = re.compile(rf"\s*(?:$|no[\w-]+|index|follow|archive|all\b|{'|'.join(sorted(_WITH_VALUE))})")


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
        self._body, self._token = body, token.lower()
        lines = _lines_of(body)
        self._is_legacy = any(_UNDECODED.search(pattern) for _, pattern in lines)
        self._rules = Protego.parse(
            "\n".join(_rename_agent(field + _as_octets(pattern), self._token) for field, pattern in lines)
        )
        self.delay: float | None = self._seconds_per_request()

    def own_lines(self) -> list[str]:
        """The lines of the groups that name this crawler, or else of those for all."""
        groups: dict[str, list[str]] = {}
        agents: set[str] = set()
        is_heading = False
        for line in filter(None, ("".join(parts).strip() for parts in _lines_of(self._body))):
            if agent := _AGENT_LINE.match(_rename_agent(line, self._token)):
                agents, is_heading = {agent[1], *(agents if is_heading else ())}, True
                groups.setdefault(agent[1], [])
                continue
            is_heading = False
            for name in agents:
                groups[name].append(line)
        return groups.get(_US, groups.get("*", []))

    def allows(self, url: str) -> bool:
        if not (self._is_legacy and _HIGH_ESCAPES.search(url)):
            return self._can_fetch(url)
        # Browsers send a path in UTF-8, which the owner of a file in another encoding means just as well.
        # So a rule that names the URL in any spelling overrides what the rules in ASCII say of it.
        by_ascii_rules = self._can_fetch(_HIGH_ESCAPES.sub("%00", url))
        is_overridden = any(self._can_fetch(spelling) != by_ascii_rules for spelling in _spellings(url))
        return by_ascii_rules != is_overridden

    def _can_fetch(self, url: str) -> bool:
        return self._rules.can_fetch(_as_octets(url), _US)

    def _seconds_per_request(self) -> float | None:
        delay = self._rules.crawl_delay(_US)
        if rate := self._rules.request_rate(_US):
            with suppress(OverflowError):
                return max(delay or 0, rate.seconds / rate.requests)
        return delay


def _lines_of(body: bytes) -> list[tuple[str, str]]:
    # The RFC demands UTF-8, but the owner of a file saved as UTF-16 means its rules all the same.
    if body.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        text = _whole_lines(body).decode("utf-16", errors="ignore")
    else:
        text = _whole_lines(body).decode("utf-8-sig", errors="surrogateescape")
    return [_field_and_pattern(line) for line in text.splitlines()]


def _whole_lines(body: bytes) -> bytes:
    """Cut an oversized file between lines, as half a rule would cover more than the whole one."""
    if len(body) <= MAX_SIZE:
        return body
    return body[: max(body.rfind(end, 0, MAX_SIZE + 1) for end in (b"\n", b"\r")) + 1]


def _field_and_pattern(line: str) -> tuple[str, str]:
    line = line.partition("#")[0].rstrip()
    field = _PATTERN_START.split(line, maxsplit=1)[0]
    return _UNDECODED.sub("", field), line[len(field) :]


def _as_octets(text: str) -> str:
    """Spell each octet beyond ASCII as `~XX`, since Protego cannot tell apart those that are not UTF-8."""
    octets = text.encode(errors="surrogateescape")
    return _OCTET.sub(lambda octet: b"~" + (octet[1] or octet[0].hex().encode()).upper(), octets).decode()


def _spellings(url: str) -> set[str]:
    return {url} | {_HIGH_ESCAPES.sub(partial(_respell, encoding), url) for encoding in _LEGACY_ENCODINGS}


def _respell(encoding: str, escapes: re.Match[str]) -> str:
    """A character that the encoding lacks becomes one that no rule names."""
    return quote(unquote(escapes[0]).encode(encoding, "replace").replace(b"?", b"\0"))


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
            if label and label[1] not in _WITH_VALUE and _DIRECTIVE.match(part, label.end()):
                # A crawler's name holds until the next name or the end of the value.
                ours = label[1] in (token.lower(), "robots", "*")
                words = part[label.end() :]
            if ours:
                for word in re.sub(r":\s*", ":", words).split():
                    found.update(_MEANINGS.get(word, ()))
    return frozenset(found)
