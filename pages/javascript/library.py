"""The operators, string methods and global functions with which scripts build addresses."""

import operator
import re
from base64 import b64decode
from collections.abc import Callable, Sequence
from urllib.parse import quote, unquote

from scrapy_forager.pages.javascript.values import MAX_STRING, UNKNOWN, Array, Value, as_string, join

_MAX_ITEMS = 256
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# Anchored or not, plain text means the same to Python and cannot backtrack.
_PLAIN_PATTERN = re.compile(r"\^?(?:[\w :=&#%,;~-]|\\\W|\.){1,100}\$?", re.ASCII)

_GLOBAL_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "String": str,
    "encodeURIComponent": lambda text: quote(text, safe="!*'()"),
    "encodeURI": lambda text: quote(text, safe="!*'();/?:@&=+$,#"),
    "decodeURIComponent": lambda text: unquote(text, errors="strict"),
    "atob": lambda text: b64decode(text + "=" * (-len(text) % 4), validate=True).decode("latin-1"),
}


def number(literal: str) -> Value:
    # A leading zero may mean octal.
    if re.match(r"0\d", literal):
        return UNKNOWN
    try:
        return float(literal)
    except ValueError:
        return UNKNOWN


def regular_expression(pattern: str, flags: str) -> Value:
    # A pattern here always replaces one match, so the `g` flag is not modelled.
    if not _PLAIN_PATTERN.fullmatch(pattern) or flags not in ("", "i"):
        return UNKNOWN
    return re.compile(pattern, re.IGNORECASE if flags else 0)


def operate(symbol: str, left: Value, right: Value) -> Value:
    if isinstance(left, float) and isinstance(right, float):
        if symbol not in _ARITHMETIC or (symbol == "/" and not right):
            return UNKNOWN
        return float(_ARITHMETIC[symbol](left, right))
    return join((left, right)) if symbol == "+" else UNKNOWN


def call_global(name: str, arguments: Sequence[Value]) -> Value | None:
    """The result of a global function; None if it is not modelled."""
    if name not in _GLOBAL_FUNCTIONS or not arguments or (text := as_string(arguments[0])) is None:
        return None
    try:
        return join([_GLOBAL_FUNCTIONS[name](text)])
    except ValueError:
        return None


def call_on_string(text: str, method: str, arguments: Sequence[Value]) -> Value | None:
    """The result of a string's method; None if it is not modelled."""
    match method, *arguments:
        case ["toString" | "valueOf"]:
            return text
        case ["toLowerCase"]:
            return text.lower()
        case ["toUpperCase"]:
            return text.upper()
        case ["trim"]:
            return text.strip()
        case ["concat", *_]:
            return join((text, *arguments))
        case ["split", str(separator)] if separator and text.count(separator) < _MAX_ITEMS:
            return Array(text.split(separator))
        case ["replace", str() | re.Pattern() as old, str(new)] if "$" not in new:
            replaced = text.replace(old, new, 1) if isinstance(old, str) else old.sub(lambda _: new, text, 1)
            return join([replaced])
        case ["replaceAll", str(old), str(new)] if "$" not in new and text.count(old) * len(new) < MAX_STRING:
            return join([text.replace(old, new)])
    # JavaScript counts some characters twice, so positions are sure in ASCII only.
    return _call_with_positions(text, method, arguments) if text.isascii() else None


def _call_with_positions(text: str, method: str, arguments: Sequence[Value]) -> Value | None:
    positions = [int(value) for value in arguments if isinstance(value, float) and value.is_integer()]
    match method, *(positions if len(positions) == len(arguments) else arguments):
        case ["indexOf", str(part)]:
            return float(text.find(part))
        case ["lastIndexOf", str(part)]:
            return float(text.rfind(part))
        case ["slice" | "substr", int(start)]:
            return text[start:]
        case ["slice", int(start), int(end)]:
            return text[start:end]
        case ["substr", int(start), int(length)]:
            return text[start:][: max(length, 0)]
        case ["substring", int(start)]:
            return text[max(start, 0) :]
        case ["substring", int(start), int(end)]:
            return text[max(min(start, end), 0) : max(start, end, 0)]
    return None
