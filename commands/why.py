"""`scrapy forager why URL`."""

import shlex
from argparse import Namespace
from collections.abc import Iterable, Iterator

from scrapy_forager.collection.why import Why
from scrapy_forager.commands.common import opened, print_json, printable, span
from scrapy_forager.policies.forms.summary import lines_about
from scrapy_forager.policies.lifecycle import DAY

_LABELS = {
    "robots_rule": "rule",
    "target": "see",
    "found_on": "found on",
    "depth": "depth",
    "rank": "rank",
    "quality": "quality",
    "next_visit": "next visit",
}
_SHOWN = 10  # referrers, and copies


def run_why(options: Namespace) -> None:
    with opened(options) as collection:
        answer = collection.why(options.url, most_referrers=None if options.json else _SHOWN + 1)
    if options.json:
        print_json(answer)
        return
    print(printable(answer.url))
    for label, value in _lines(answer):
        print(f"  {label:<11}{printable(value)}")


def _lines(answer: Why) -> Iterator[tuple[str, object]]:
    yield from (("state", answer.state), ("reason", answer.reason))
    yield from ((label, answer[name]) for name, label in _LABELS.items() if answer[name] is not None)
    yield from _under("by way of", ("{url}  {reason}".format(**hop) for hop in answer.redirects[1:]))
    if answer.end:
        yield "ends at", f"{answer.end}  {answer.end_state}  {answer.end_reason}"
    if answer.changes_per_day:
        yield "changes", f"about every {span(DAY / answer.changes_per_day)}"
    edits = ('"{before}" to "{after}"  {evidence}'.format(**edit) for edit in answer.passed_over)
    yield from _under("noise", edits)
    yield from (("visited", "{at}  {state}  {reason}".format(**visit)) for visit in answer.history)
    referrers = [one["url"] + (f'  "{one["text"]}"' if one["text"] else "") for one in answer.referrers]
    rest = f"and more: scrapy forager links --to {shlex.quote(answer.url)}"
    yield from _under("linked by", _first(referrers, rest))
    copies = [copy["url"] for copy in answer.copies]
    yield from _under("copies", _first(copies, f"and {len(copies) - _SHOWN:,} more, which --json lists"))
    for form in answer.forms:
        yield from _under("form", lines_about(form))


def _under(label: str, values: Iterable[str]) -> Iterator[tuple[str, str]]:
    return (("" if at else label, value) for at, value in enumerate(values))


def _first(values: list[str], rest: str) -> list[str]:
    return values if len(values) <= _SHOWN else [*values[:_SHOWN], rest]
