"""Keeps the pacer's daily quotas in the store, and the pauses that commits ask for in the pacer."""

from typing import Any

from scrapy_forager.model.transaction import CommitResult
from scrapy_forager.model.visits import Visit
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import QUOTA_USED


def keep_quotas(writer: StoreWriter, pacer: Pacer) -> None:
    def restore(crawl_state: dict[str, Any]) -> None:
        used = {n.removeprefix(QUOTA_USED): v for n, v in crawl_state.items() if n.startswith(QUOTA_USED)}
        pacer.restore_quotas(used)

    def note() -> None:
        for site, used in pacer.quotas().items():
            writer.set_crawl_state(QUOTA_USED + site, used)

    def pause(visits: list[Visit], result: CommitResult) -> None:
        for name, until in result.pauses.items():
            host = pacer.host(name)
            host.health.spent_until, host.noted = until, False

    restore(writer.crawl_state)
    writer.state_listeners.append(restore)
    writer.before_commit.append(note)
    writer.after_commit.append(pause)
