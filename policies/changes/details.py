"""Edits that leave the words alone: where a link leads, which picture is shown, how code is indented."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from operator import eq
from urllib.parse import parse_qsl, unquote

from scrapy_forager.model.edits import Edit, Evidence
from scrapy_forager.pages.parsed import ParsedPage, ParseJob, Version
from scrapy_forager.policies.changes.comparison import MOST_NOISE
from scrapy_forager.policies.changes.diffs import unified_diff
from scrapy_forager.policies.changes.parts import hides_edit

# A picture, and a link around one, have no label here.
_LINK = re.compile(
    r"(?:(?<!!)\[([^\[\]]*+))?\]\(((?:https?|mailto|tel):(?:\\.|[^\s()\[]|\([^\s()]*+\)|\[[^\s()\[\]]*+)++)"
)
_WORD = re.compile(r"[^\W_]+")

_Details = defaultdict[tuple[str, ...], list[str]]


def with_edited_details(page: ParsedPage, job: ParseJob) -> ParsedPage:
    """They count as edits to the text do: unless they differ again at a second fetch."""
    stored, markdown = job.previous, job.stored.get("markdown")
    if not (stored and markdown) or markdown == page.markdown or (page.changed and not page.edits):
        return page
    old, new = _details(stored.text, markdown), _details(page.text, page.markdown)
    first = _details(job.first_fetch.text, job.first_fetch.markdown) if job.first_fetch else new
    # Otherwise a link may have come or gone with noise, or with furniture.
    is_same_text = stored.text == page.text and set(stored.cut) == set(page.cut.marks if page.cut else ())
    names = [name for name in old | new if is_same_text or len(old[name]) == len(new[name])]
    edits = [edit for name in names for edit in _edits(name[0], old[name], first[name], new[name])]
    page = replace(
        page, edits=[*page.edits, *sorted(edits, key=lambda edit: bool(edit.evidence))[:MOST_NOISE]]
    )
    if page.changed or all(edit.evidence for edit in edits):
        return page
    diff = unified_diff(Version(stored.title, markdown), Version(page.title, page.markdown))
    return replace(page, changed=True, is_as_stored=False, diff=diff)


def _details(text: str, markdown: str) -> _Details:
    """Each address by the words of its label, and each line by its own."""
    details: _Details = defaultdict(list)
    for label, url in _LINK.findall(markdown):
        details["link", *_WORD.findall(label)].append(url)
    for line in text.split("\n"):
        details["line", *line.split()].append(line)
    return details


def _edits(kind: str, old: list[str], first: list[str], new: list[str]) -> Iterator[Edit]:
    if first != new and sorted(old) == sorted(new):  # in two shuffles, some keep their place by chance
        return
    same = _lead_alike if kind == "link" else eq
    for before, between, after in zip_longest(old, first, new, fillvalue=""):
        if not same(before, after):
            is_noise = not (
                same(between, before) or same(between, after) or hides_edit(before, between, after)
            )
            yield Edit(before, after, evidence=Evidence.SECOND_FETCH if is_noise else None)


def _lead_alike(a: str, b: str) -> bool:
    """A query is where sessions, signatures and cache busters go, and they outlast a second fetch.

    It may also name the page in the path's stead, as a wiki's link does while its target does not exist.
    """
    (path_a, _, query_a), (path_b, _, query_b) = (url.partition("#")[0].partition("?") for url in (a, b))
    return path_a == path_b or _names(query_a, path_b) or _names(query_b, path_a)


def _names(query: str, path: str) -> bool:
    return any(unquote(path).endswith(f"/{value}") for _, value in parse_qsl(query))
