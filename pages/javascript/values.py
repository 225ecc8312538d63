"""What is known about a JavaScript value. Whatever is not modelled here is `UNKNOWN`."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Final, TypeAlias

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from tree_sitter import Node


MAX_STRING = 16_384  # characters; far beyond what a server accepts as an address


class Special(Enum):
    UNKNOWN = "unknown"
    UNDEFINED = "undefined"
    NULL = "null"


UNKNOWN: Final = Special.UNKNOWN
UNDEFINED: Final = Special.UNDEFINED
NULL: Final = Special.NULL
EMPTY = (UNDEFINED, NULL)


class ScriptError(Exception):
    """The script throws."""


@dataclass(frozen=True, slots=True)
class Function:
    node: Node
    scope: Scope
    this: Value | None = None  # fixed for arrow functions and by `bind`
    arguments: tuple[Value, ...] = ()  # fixed by `bind`


class Object:
    """An object of the script's own. A property that it was not seen to get is unknown."""

    def __init__(self, properties: dict[str, Value] | None = None) -> None:
        self.properties = properties or {}

    def get(self, name: str) -> Value:
        return self.properties.get(name, UNKNOWN)

    def set(self, name: str, value: Value) -> None:
        self.properties[name] = value

    def call(self, method: str, arguments: Sequence[Value]) -> Value | None:
        """The result of a built-in method; None if it is not modelled."""
        return None

    def as_string(self) -> str | None:
        return None


class BuiltIn(Object):
    """An object of the browser's. Unknown code is trusted to leave it alone."""


class Array(Object):
    def __init__(self, items: Sequence[Value]) -> None:
        super().__init__({str(index): item for index, item in enumerate(items)})
        self.properties["length"] = float(len(items))

    def set(self, name: str, value: Value) -> None:
        # Any write may change the length.
        self.properties.clear()

    def call(self, method: str, arguments: Sequence[Value]) -> Value | None:
        separator = as_string(arguments[0]) if arguments else ","
        if method != "join" or separator is None or not self.properties:
            return None
        return join((item for name, item in self.properties.items() if name != "length"), separator)


Value: TypeAlias = str | float | re.Pattern[str] | Special | Function | Object


def as_string(value: Value) -> str | None:
    """None for `undefined` and the like too: an address made of them is an accident."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else None
    if isinstance(value, Object):
        return value.as_string()
    return value if isinstance(value, str) else None


def join(values: Iterable[Value], separator: str = "") -> Value:
    parts = []
    length = -len(separator)
    for part in map(as_string, values):
        if part is None or (length := length + len(separator) + len(part)) > MAX_STRING:
            return UNKNOWN
        parts.append(part)
    return separator.join(parts)


@dataclass(eq=False, slots=True)
class Scope:
    """The variables of one block or call. Those of the outermost scope are the window's properties."""

    parent: Scope | None
    this: Value
    variables: Object = field(default_factory=Object)
    constants: set[str] = field(default_factory=set)
    # Names of `let` and `const` whose declaration has not been reached. Using one throws.
    uninitialised: set[str] = field(default_factory=set)

    def inner(self) -> Scope:
        return Scope(self, self.this)

    def owner(self, name: str) -> Scope:
        scope = self
        while scope.parent and name not in scope.variables.properties:
            scope = scope.parent
        return scope
