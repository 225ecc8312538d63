"""`scrapy forager why URL`."""

from argparse import Namespace

from scrapy.settings import BaseSettings

from scrapy_forager.commands.common import opened, print_json, printable, span
from scrapy_forager.policies.forms.summary import lines_about
from scrapy_forager.policies.lifecycle import DAY

_LABELS = {
    "target": "see",
    "found_on": "found on",
    "depth": "depth",
    "rank": "rank",
    "quality": "quality",
    "next_visit": "next visit",
}


def run(options: Namespace, settings: BaseSettings) -> None:
    with opened(options, settings) as collection:
        answer = collection.why(options.url)
    if options.json:
        print_json(answer)
        return
    print(printable(answer["url"]))
    lines = [("state", answer["state"]), ("reason", answer["reason"])]
    lines += [(label, answer[name]) for name, label in _LABELS.items() if answer[name] is not None]
    if answer["changes_per_day"]:
        lines.append(("changes", f"about every {span(DAY / answer['changes_per_day'])}"))
    lines += [
        ("" if at else "noise", '"{before}" to "{after}"  {evidence}'.format(**edit))
        for at, edit in enumerate(answer["passed_over"])
    ]
    lines += [("visited", "{at}  {state}  {reason}".format(**event)) for event in answer["history"]]
    lines += [
        ("" if at else "form", line) for form in answer["forms"] for at, line in enumerate(lines_about(form))
    ]
    for label, value in lines:
        print(f"  {label:<11}{printable(value)}")
