"""The `location` object: the page's address, and the navigation that scripts ask for through it."""

from collections.abc import Sequence
from contextlib import suppress

from ada_url import URL

from scrapy_forager.pages.javascript.certainty import Certainty
from scrapy_forager.pages.javascript.values import UNDEFINED, UNKNOWN, BuiltIn, Value, as_string
from scrapy_forager.pages.urls import absolute, as_sent

_PARTS = ("protocol", "host", "hostname", "port", "pathname", "search")


class Location(BuiltIn):
    def __init__(self, url: str, base_url: str, encoding: str, certainty: Certainty) -> None:
        address = URL(url)
        super().__init__({part: getattr(address, part) for part in ("href", "origin", "hash", *_PARTS)})
        self._url = address.href
        self._base_url = base_url
        self._encoding = encoding
        self._certainty = certainty
        self.leaving = False
        self.destination: str | None = None  # None while leaving, if it is not known

    def set(self, name: str, value: Value) -> None:
        if name == "href":
            self.navigate(value)
        elif name in _PARTS:
            self.navigate(self._with_part(name, value))
        elif name == "hash":
            self.properties["hash"] = UNKNOWN

    def call(self, method: str, arguments: Sequence[Value]) -> Value | None:
        match method, *arguments:
            case ["assign" | "replace", address, *_]:
                self.navigate(address)
            case ["reload", *_]:
                self.navigate(self._url.partition("#")[0])
            case ["toString"]:
                return self._url
            case _:
                return None
        return UNDEFINED

    def as_string(self) -> str:
        return self._url

    def navigate(self, address: Value) -> None:
        """The script goes on meanwhile, so its last request is the one that counts."""
        written = as_string(address)
        destination = None if written is None else absolute(as_sent(written, self._encoding), self._base_url)
        if destination and destination.startswith(self._url.partition("#")[0] + "#"):
            return
        # A link to an app or a mail program leaves the page where it is.
        stays = written is not None and destination is None
        if self._certainty.sure and not stays:
            self.leaving, self.destination = True, destination
        elif destination != self.destination:
            self.destination = None

    def _with_part(self, name: str, value: Value) -> Value:
        if (part := as_string(value)) is not None:
            with suppress(ValueError):
                address = URL(self._url)
                setattr(address, name, part)
                return address.href
        return UNKNOWN
