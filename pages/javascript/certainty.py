"""Whether the code being read surely runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum


class Doubt(Enum):
    """A reason why code may not run. Each lasts until the end of a different construct."""

    CONDITION = "until the end of the conditional code"
    RETURN = "until the end of the function"
    THROW = "until the end of the try block, or of the task"


class Certainty:
    def __init__(self) -> None:
        self.doubts: set[Doubt] = set()

    @property
    def sure(self) -> bool:
        return not self.doubts

    @contextmanager
    def containing(self, *doubts: Doubt) -> Iterator[None]:
        """A construct at whose end these doubts are over, if they arose inside it."""
        inside = set(doubts) - self.doubts
        try:
            yield
        finally:
            self.doubts -= inside

    @contextmanager
    def conditional(self) -> Iterator[None]:
        with self.containing(Doubt.CONDITION):
            self.doubts.add(Doubt.CONDITION)
            yield
