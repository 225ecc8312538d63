"""`scrapy forager links`."""

from argparse import Namespace
from dataclasses import fields

from scrapy.settings import BaseSettings

from scrapy_forager.collection.links import Link
from scrapy_forager.commands.common import opened
from scrapy_forager.commands.lists import give_out


def run(options: Namespace, settings: BaseSettings) -> None:
    with opened(options, settings) as collection:
        links = collection.links(to=options.to, broken=options.broken)
        give_out(options, links, [field.name for field in fields(Link)], _cells)


def _cells(link: Link) -> tuple[str, ...]:
    outcome = f"ends at {link.end} ({link.end_state}, {link.end_reason})" if link.end else link.reason
    return link.source, link.target, link.text, link.state, outcome
