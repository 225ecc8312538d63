"""Readers for setting values, which come as Python objects from a module and as text from `-s`.

Each raises ValueError with the rest of a sentence whose subject is the setting's name.
"""

import json
import math
import os
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any

Network = IPv4Network | IPv6Network


def number(low: float = 0, high: float = math.inf, *, above: bool = False) -> Callable[[Any], float]:
    bounds = f"{'above' if above else 'of at least'} {low:g}" + (f" and at most {high:g}" * (high < math.inf))

    def read(value: Any) -> float:
        try:
            result = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            result = math.nan
        if not (math.isfinite(result) and low <= result <= high) or (above and result == low):
            raise ValueError(f"must be a number {bounds}, not {value!r}")
        return result

    return read


def whole_number(low: int = 0) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        result = number(low)(value)
        if not result.is_integer():
            raise ValueError(f"must be a whole number, not {value!r}")
        return int(result)

    return read


def word(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"must be a name, not {value!r}")
    return value.strip().lower()


def path(value: Any) -> str | None:
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"must be a path, not {value!r}")
    return os.fspath(value) or None


def switch(value: Any) -> bool:
    text = str(value).strip().lower()
    if text not in ("1", "true", "0", "false"):
        raise ValueError(f"must be True or False, not {value!r}")
    return text in ("1", "true")


def names(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = _from_json(value) if value.lstrip().startswith("[") else value.split(",")
    if not isinstance(value, Collection) or not all(isinstance(name, str) for name in value):
        raise ValueError(f"must be a list of names, not {value!r}")
    return tuple(name.strip() for name in value if name.strip())


def networks(value: Any) -> tuple[Network, ...]:
    ranges = names(value)
    try:
        return tuple(ip_network(text, strict=False) for text in ranges)
    except ValueError as error:
        raise ValueError(f"must list address ranges such as 10.0.0.0/8: {error}") from None


def mapping(value: Any) -> dict[str, Any]:
    value = _from_json(value) if isinstance(value, str) else value
    if not isinstance(value, Mapping):
        raise ValueError(f"must be a dict, not {value!r}")
    return {str(key): item for key, item in value.items()}


def record(value: Any, readers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    """A dict of known keys, each with its own reader."""
    result = {}
    for key, item in mapping(value).items():
        if key not in readers:
            raise ValueError(f"has no key {key!r}. {suggestion(key, readers)}")
        try:
            result[key] = readers[key](item)
        except ValueError as error:
            raise ValueError(f"{key} {error}") from None
    return result


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise ValueError(f"is not valid JSON ({error}): {text!r}") from None


def one_of(name: str, known: Collection[str]) -> str:
    if name not in known:
        raise ValueError(f"does not know {name!r}. {suggestion(name, known)}")
    return name


def suggestion(name: str, known: Collection[str]) -> str:
    guess = f"Did you mean {meant}? " if (meant := near_miss(name, known)) else ""
    return f"{guess}The choices are {', '.join(known)}."


def near_miss(name: str, known: Collection[str]) -> str | None:
    return next(iter(get_close_matches(name, known, n=1, cutoff=0.75)), None)
