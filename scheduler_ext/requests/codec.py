"""Requests as JSON. Reading one back never imports a module or calls anything that the text names,
other than the constructor of a request or item class that the program has already loaded.
"""

import json
import sys
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from functools import reduce
from inspect import getmembers_static
from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request, Spider

_PLAIN = (type(None), bool, int, float, str)
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "bytes": lambda text: text.encode("latin-1"),
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "Decimal": Decimal,
}


class UnstorableError(ValueError):
    """A request that JSON cannot hold, or that this program can no longer make from it."""


def encode(request: Request, spider: Spider) -> str:
    text = _text(request, spider)
    if type(request) is not Request or '{"item":' in text:
        # Their constructors can have ideas of their own, and a subclass attributes that it does not list.
        copy = decode(text, spider)
        if _text(copy, spider) != text or getattr(copy, "__dict__", {}) != getattr(request, "__dict__", {}):
            raise UnstorableError("a copy that is made from its attributes differs from it")
    return text


def _text(request: Request, spider: Spider) -> str:
    values = {name: getattr(request, name) for name in request.attributes}
    values["headers"] = dict(request.headers)
    for name in ("callback", "errback"):
        values[name] = values[name] and _method_name(spider, values[name])
    try:
        packed = {
            name: _pack(value) for name, value in values.items() if value or name not in Request.attributes
        }
    except RecursionError:
        raise UnstorableError("it holds a value that contains itself") from None
    return json.dumps([_class_name(type(request)), packed], separators=(",", ":"))


def decode(text: str, spider: Spider) -> Request:
    try:
        name, packed = json.loads(text)
        values = {name: _unpack(value) for name, value in packed.items()}
        for method in {"callback", "errback"} & values.keys():
            values[method] = getattr(spider, values[method])
        request: Request = _loaded_class(name, lambda found: issubclass(found, Request))(**values)
    except Exception as error:  # the constructors are the project's
        raise UnstorableError(f"it cannot be rebuilt ({type(error).__name__})") from error
    return request


def _method_name(spider: Spider, method: Any) -> str:
    name: str = getattr(method, "__name__", "")
    if getattr(spider, name, None) == method:
        return name
    # A private or decorated method is found under another name than its own.
    if getattr(method, "__self__", None) is spider:
        for name, member in getmembers_static(type(spider)):
            if member is method.__func__:
                return name
    raise UnstorableError("its callback or errback is not a method of the spider")


def _pack(value: Any) -> Any:
    """Lists and plain values stay as they are; all else becomes an object whose one key is its kind."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if isinstance(value, str) and kind.__module__ == "lxml.etree":  # such as a CrawlSpider's `link_text`
        return str(value)
    if kind is list:
        return [_pack(item) for item in value]
    if kind is dict:
        return {"dict": [[_pack(key), _pack(item)] for key, item in value.items()]}
    if kind in _COLLECTIONS.values():
        return {kind.__name__: list(map(_pack, value if kind is tuple else sorted(value, key=repr)))}
    if kind is bytes:
        return {"bytes": value.decode("latin-1")}
    if kind is range:
        return {"range": [value.start, value.stop, value.step]}
    if kind in (date, datetime, Decimal):
        return {kind.__name__: str(value)}
    if not isinstance(value, dict) and ItemAdapter.is_item_class(kind):
        return {"item": [_class_name(kind), _pack(dict(ItemAdapter(value)))]}
    raise UnstorableError(f"it holds a {kind.__name__} object")


def _unpack(value: Any) -> Any:
    if isinstance(value, list):
        return [_unpack(item) for item in value]
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    if kind == "dict":
        return dict(_unpack(content))
    if kind == "range":
        return range(*content)
    if kind == "item":
        return _loaded_class(content[0], ItemAdapter.is_item_class)(**_unpack(content[1]))
    return _COLLECTIONS[kind](_unpack(content)) if kind in _COLLECTIONS else _FROM_TEXT[kind](content)


def _class_name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _loaded_class(name: str, is_allowed: Callable[[type], bool]) -> Any:
    module, _, path = name.partition(":")
    found: Any = reduce(lambda holder, part: vars(holder)[part], path.split("."), sys.modules[module])
    if not (isinstance(found, type) and is_allowed(found)):
        raise TypeError(name)
    return found
