"""How a crawl stands."""

import time
from collections import Counter
from typing import Any

from scrapy_forager.collection.health import health_of
from scrapy_forager.collection.rows import moment
from scrapy_forager.collection.urls import STATES
from scrapy_forager.model.records import State
from scrapy_forager.policies.forms.summary import all_forms
from scrapy_forager.policies.lifecycle import DAY
from scrapy_forager.policies.revisits import profiles
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import CLOAKING, REVISITS, RUN


def summarise(store: Store, counted: dict[str, dict[State, int]] | None = None) -> dict[str, Any]:
    """`counted` has the URLs by host and state, if the caller has read them all anyway."""
    metadata_by_host = {host.name: host.metadata for host in store.hosts()}
    cloaked = dict(store.all_site_state(CLOAKING))
    learned = dict(store.all_site_state(REVISITS))
    totals: Counter[State] = Counter()
    sites = []
    for host, counts in (store.counts() if counted is None else counted).items():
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
        "health": dict(health_of(store, time.time(), running)),
        "started": moment(run.get("started")),
        "ended": moment(run.get("ended")),
        "workers": len(workers) or int(running),
        "redis_workers": [
            {"name": worker.name, "region": worker.status.region or None, "hosts": sum(worker.hosts.values())}
            for worker in workers
        ],
        "counts": {state: totals[state] for state in STATES},
        "sites": sites,
        "forms": all_forms(store),
    }


def _site(host: str, counts: dict[State, int], metadata: dict[str, Any]) -> dict[str, Any]:
    paused_until = max(metadata.get("paused_until", 0), metadata.get("spent_until", 0))
    return {
        "host": host,
        **{state.value: counts.get(state, 0) for state in STATES},
        "failures": metadata.get("faults", {}),
        "crawl_delay": metadata.get("crawl_delay") or None,
        "paused_until": moment(paused_until) if paused_until > time.time() else None,
    }


def _freshness(profile: profiles.Profile) -> dict[str, Any]:
    # Until a change has been seen, the rate is only the prior by which returns are planned.
    outlook = profile.outlook(time.time()) if profile.stalls.changes else None
    return {
        "changes_per_day": outlook and round(outlook.rate * DAY, 3),
        "freshness": outlook and round(outlook.freshness, 3),
        "mean_age": outlook and round(outlook.age, 1),
        "daily_quota": profile.daily_quota,
        "last_change": moment(profile.stalls.last_yield or None),
        "warning": profile.stalls.warning(len(profile.rates)),
    }
