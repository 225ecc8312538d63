"""How one run follows another. The fact `run` says when the last one began and how it ended."""

import logging
import time
from typing import Any

from scrapy_forager.options import Guess, Options
from scrapy_forager.scheduler_ext.outcomes import code_of
from scrapy_forager.scheduler_ext.recording.journal import Journal
from scrapy_forager.store.records import Entry, State

logger = logging.getLogger(__name__)

PAUSED = "paused"  # the close reason when only sites that must be left alone for long have URLs waiting
IN_MEMORY = "requests_in_memory"  # the fact that the store lacks requests that were waiting
WATCHING = "watching"  # the fact that the last run was a watch

_CUT_SHORT = ("shutdown", "closespider", "memusage", "start_error")


def was_interrupted(facts: dict[str, Any]) -> bool:
    return "run" in facts and facts["run"]["reason"] != "finished"


async def begin_run(journal: Journal, *, cumulative: bool, order: str) -> bool:
    """Ready the store, and say whether an unfinished run is resumed.

    A cumulative spider keeps its pages and returns to those that are due; any other starts afresh.
    """
    now = time.time()
    last = journal.facts.get("run")
    reason = last and last["reason"]
    resumed = was_interrupted(journal.facts)
    if resumed and reason and not cumulative and not reason.startswith(_CUT_SHORT):
        # A spider that closes for a reason of its own, with nothing left to fetch, has finished too.
        resumed = await journal.call(journal.store.next_resume) is not None
    if resumed and not cumulative and journal.facts.get(IN_MEMORY):
        logger.warning(
            "The last run ended with requests that could not be stored. To lose none of their pages,"
            " this run starts from the beginning."
        )
        resumed = False
    if resumed:
        logger.info("Resuming the last run, which ended early (%s).", reason or "it was killed")
    if last and not cumulative and not resumed:
        await journal.call(journal.store.forget)
    # A job that a budget always cuts short never finishes, and must still return to its pages.
    # Nor does a watch, however it ends.
    ended = reason and (reason in ("finished", PAUSED) or reason.startswith("closespider"))
    if cumulative and (ended or journal.facts.get(WATCHING)):
        await journal.call(journal.ledger.wake_due, now)
    if journal.facts.get("order", order) != order:
        await journal.call(journal.ledger.rescore)
    await journal.call(journal.store.wake_hosts)
    journal.set_fact("order", order)
    journal.set_fact(IN_MEMORY, False)
    journal.set_fact("run", {"started": now, "ended": None, "reason": None})
    return resumed


async def lift_guesses(journal: Journal, options: Options, *, cumulative: bool) -> None:
    """Queue what earlier runs dropped on a guess that the owner has since turned off."""

    def is_lifted(entry: Entry) -> bool:
        code = code_of(entry.reason)
        can_fetch = cumulative or entry.request is not None
        return can_fetch and code in set(Guess) and code not in options.guesses_for(entry.host)

    acting = [sorted(options.guesses), options.sites.exceptions()]
    if journal.facts.get("guesses", acting) != acting:
        await journal.call(journal.ledger.readmit, is_lifted, (State.SKIPPED, State.DUPLICATE, State.DEAD))
    journal.set_fact("guesses", acting)


def closing_facts(journal: Journal, reason: str) -> dict[str, Any]:
    started = journal.facts.get("run", {}).get("started")
    return {"run": {"started": started, "ended": time.time(), "reason": reason}}
