"""`scrapy forager status`."""

from argparse import Namespace
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from scrapy_forager.collection.health import Health
from scrapy_forager.collection.urls import STATES
from scrapy_forager.commands.common import each_opened, print_json, printable, span
from scrapy_forager.model.records import State
from scrapy_forager.policies.forms.summary import lines_about

_SITES_SHOWN = 30
_COLOURS = {"good": "green", "warn": "yellow", "bad": "red"}


def run_status(options: Namespace) -> None:
    for collection in each_opened(options):
        status = collection.status()
        if options.json:
            print_json(status)
        else:
            show(status)


def show(status: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    health = Health(**status["health"])
    started = f", started {status['started']}" if status["started"] else ""
    console.print(f"{printable(status['spider'])}: {health.state}{started}", style="bold")
    console.print(printable(health.sentence), style=_COLOURS[health.level], soft_wrap=True)
    console.print(health.figures, soft_wrap=True)
    for worker in status["redis_workers"]:
        region = f" in {worker['region']}" if worker["region"] else ""
        console.print(printable(f"worker {worker['name']}{region}: {worker['hosts']:,} hosts"))
    used = [state for state in STATES if status["counts"][state] or state in (State.QUEUED, State.STORED)]
    sites = status["sites"]
    site_column = Column("site", "all", overflow="fold")
    table = Table(site_column, box=box.SIMPLE, show_footer=True, padding=0, show_edge=False)
    for state in used:
        table.add_column(state, f"{status['counts'][state]:,}", justify="right", no_wrap=True)
    for site in sites[:_SITES_SHOWN]:
        table.add_row(printable(site["host"]), *(f"{site[state]:,}" for state in used))
    others = [status["counts"][state] - sum(site[state] for site in sites[:_SITES_SHOWN]) for state in used]
    if any(others):  # of the sites that are not shown, and of hosts that were only linked to
        table.add_row("other hosts", *(f"{count:,}" for count in others))
    console.print(table, "", sep="\n")
    if revisited := [site for site in sites if site["freshness"] is not None]:
        console.print(_freshness_table(revisited[:_SITES_SHOWN]), "", sep="\n")
    if len(sites) > _SITES_SHOWN:
        console.print(f"{len(sites) - _SITES_SHOWN:,} more sites are listed with --json.")
    remarkable = sorted(filter(_remarks, sites), key=lambda site: not site["warning"])
    for site in remarkable[:_SITES_SHOWN]:
        console.print(f"{printable(site['host'])}: {printable(', '.join(_remarks(site)))}")
    for form in status["forms"][:_SITES_SHOWN]:
        console.print("form", "\n".join(map(printable, lines_about(form))), soft_wrap=True)
    if len(status["forms"]) > _SITES_SHOWN:
        console.print(f"{len(status['forms']) - _SITES_SHOWN:,} more forms are listed with --json.")


def _freshness_table(sites: list[dict[str, Any]]) -> Table:
    table = Table(Column("site", overflow="fold"), box=box.SIMPLE, padding=0, show_edge=False)
    for heading in ("changes a day", "fresh", "mean age"):
        table.add_column(heading, justify="right", no_wrap=True)
    for site in sites:
        figures = f"{site['changes_per_day']:,.2f}", f"{site['freshness']:.0%}", span(site["mean_age"])
        table.add_row(printable(site["host"]), *figures)
    return table


def _remarks(site: dict[str, Any]) -> list[str]:
    remarks = [f"{fault} × {number:,}" for fault, number in site["failures"].items()]
    if site["crawl_delay"]:
        remarks.append(f"crawl delay {site['crawl_delay']:g} s")
    if site["paused_until"]:
        remarks.append(f"paused until {site['paused_until']}")
    if site["cloaking"]:
        remarks.append("may be cloaking (at {}, {})".format(*next(iter(site["cloaking"].items()))))
    if site["warning"]:
        remarks.append(site["warning"])
    return remarks
