"""What passes between the crawl and the browser."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal

Headers = Sequence[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Subrequest:
    """What a page asks for. The headers are those that the browser would send."""

    url: str
    kind: Literal["frame", "script", "style", "data"]
    method: str = "GET"
    headers: Headers = ()
    body: bytes = b""


@dataclass(frozen=True, slots=True)
class Resource:
    """An answer, with its body decompressed. It may be a redirect, which the browser then follows."""

    status: int
    headers: Headers
    body: bytes


# It is called on the browser's thread. None is a request that was refused, or got no answer.
Fetcher = Callable[[Subrequest], Future[Resource | None]]


@dataclass(frozen=True, slots=True)
class Rendered:
    html: str
    url: str  # in the address bar once the page had settled, before any scrolling
    navigation: str | None = None  # the other document that the page left for, which was not loaded


class RenderError(Exception):
    """The page has cost its tab. The message says why, as a clause."""


class LaunchError(Exception):
    """The browser cannot be started."""
