"""`scrapy forager status`."""

import time
from argparse import Namespace
from collections import Counter
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from scrapy.settings import BaseSettings

from scrapy_forager.commands.common import each_store, moment, print_json, printable, span
from scrapy_forager.model.records import State
from scrapy_forager.policies.forms.summary import all_forms, lines_about
from scrapy_forager.policies.lifecycle import DAY
from scrapy_forager.policies.revisits import profiles
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import CLOAKING, REVISITS, RUN

_STATES = [state for state in State if state is not State.UNKNOWN]
_SITES_SHOWN = 30


def run(options: Namespace, settings: BaseSettings) -> None:
    for spider, store in each_store(options, settings):
        status = {"spider": spider, **summarise(store)}
        if options.json:
            print_json(status)
        else:
            show(status)


def summarise(store: Store) -> dict[str, Any]:
    metadata_by_host = {host.name: host.metadata for host in store.hosts()}
    cloaked = dict(store.all_site_state(CLOAKING))
    learned = dict(store.all_site_state(REVISITS))
    totals: Counter[State] = Counter()
    sites = []
    for host, counts in store.counts().items():
        totals.update(counts)
        # Hosts that were only linked to would bury those that were crawled.
        if host in metadata_by_host and counts.keys() - {State.UNKNOWN}:
            site = _site(host, counts, metadata_by_host[host]) | {"cloaking": cloaked.get(host, {})}
            sites.append(site | _freshness(profiles.Profile.restore(learned.get(host))))
    sites.sort(key=lambda site: (-site[State.STORED], -site[State.QUEUED], site["host"]))
    run = store.crawl_state().get(RUN, {})
    running = store.in_use()
    workers = store.cluster.workers() if store.cluster else []
    return {
        "run": "running" if running else run.get("reason") or ("interrupted" if run else "not started"),
        "started": moment(run.get("started")),
        "ended": moment(run.get("ended")),
        "workers": len(workers) or int(running),
        "redis_workers": [
            {"name": worker.name, "region": worker.status.region or None, "hosts": sum(worker.hosts.values())}
            for worker in workers
        ],
        "counts": {state: totals[state] for state in _STATES},
        "sites": sites,
        "forms": all_forms(store),
    }


def _site(host: str, counts: dict[State, int], metadata: dict[str, Any]) -> dict[str, Any]:
    paused_until = max(metadata.get("paused_until", 0), metadata.get("spent_until", 0))
    return {
        "host": host,
        **{state.value: counts.get(state, 0) for state in _STATES},
        "failures": metadata.get("faults", {}),
        "crawl_delay": metadata.get("crawl_delay") or None,
        "paused_until": moment(paused_until) if paused_until > time.time() else None,
    }


def _freshness(profile: profiles.Profile) -> dict[str, Any]:
    outlook = profile.outlook(time.time())
    return {
        "changes_per_day": outlook and round(outlook.rate * DAY, 3),
        "freshness": outlook and round(outlook.freshness, 3),
        "mean_age": outlook and round(outlook.age, 1),
        "daily_quota": profile.daily_quota,
        "last_change": moment(profile.stalls.last_yield or None),
        "warning": profile.stalls.warning(len(profile.rates)),
    }


def show(status: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(
        f"{printable(status['spider'])}: {status['run']}"
        + (f", started {status['started']}" if status["started"] else ""),
        style="bold",
    )
    for worker in status["redis_workers"]:
        region = f" in {worker['region']}" if worker["region"] else ""
        console.print(printable(f"worker {worker['name']}{region}: {worker['hosts']:,} hosts"))
    used = [state for state in _STATES if status["counts"][state] or state in (State.QUEUED, State.STORED)]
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
