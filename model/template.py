"""What a parse is told of its site's template, and what it has to tell. A mark is the digest of a line."""

from collections.abc import Collection, Sequence
from typing import NamedTuple


class Template(NamedTuple):
    furniture: Collection[int] = ()  # the marks of the lines to cut
    former: Collection[int] = ()  # those of furniture that the site has since reworded


class Sample(NamedTuple):
    """One page, as evidence of what its site repeats."""

    name: int  # the digest of its title and first heading, which all its views share
    marks: Sequence[int]
    clauses: Sequence[int]  # a sketch of its wording
    length: int  # of all its clauses


class Cut(NamedTuple):
    """What the template has made of one page."""

    marks: Sequence[int] = ()  # of the lines that were cut
    sample: Sample | None = None
    # Of the lines that were cut at its last visit: those that are as they were, and the others' successors.
    unchanged: Collection[int] = ()
    reworded: Sequence[tuple[int, int]] = ()
