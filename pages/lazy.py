"""An attribute that is worked out at its first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class lazy(Generic[_T]):
    """`cached_property` without the lock that all instances share in Python 3.11.

    With that lock, a large page on another thread holds up every page in the event loop.
    """

    def __init__(self, work_out: Callable[[Any], _T]) -> None:
        self._work_out, self._name = work_out, work_out.__name__

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        setattr(instance, self._name, value := self._work_out(instance))
        return value
