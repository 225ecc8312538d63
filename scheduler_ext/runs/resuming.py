"""How one run follows another. `run` in the crawl state says when the last one began and how it ended."""

import logging
import re
import time
from collections.abc import Mapping, Sequence, Set
from hashlib import sha256
from typing import Any

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.options import Guess, Options
from scrapy_forager.policies.junk.sampling import one_of_each_family
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import ARGUMENTS, DEDUPE, GUESSES, IN_MEMORY, ORDER, RUN, WATCHING

logger = logging.getLogger(__name__)

# Close reasons
PAUSED = "paused"  # when only sites that must be left alone for long have URLs waiting
BROKEN = "store_error"  # when the store or a feed cannot be written
LOGIN_FAILED = "login_failed"  # when a login has died, and the spider cannot log in again
SEEDS_FAILED = "seeds_failed"  # when the `forager` spider could fetch none of its seeds


# Any other reason is the spider's own, and a spider that closes itself has finished.
_CUT_SHORT = ("shutdown", "closespider_", "memusage_exceeded", "start_error", PAUSED, BROKEN, LOGIN_FAILED)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def has_finished(reason: str | None) -> bool:
    return reason is not None and not reason.startswith(_CUT_SHORT)


def was_interrupted(crawl_state: dict[str, Any]) -> bool:
    run = crawl_state.get(RUN)
    return run is not None and not run.get("finished")


def identity(positional: Sequence[Any], named: Mapping[str, Any]) -> str:
    """A digest of a spider's arguments. scrapyd gives each job its own `_job`."""
    arguments = [positional, {name: value for name, value in named.items() if name != "_job"}]
    return sha256(_spelt(arguments).encode(errors="backslashreplace")).hexdigest()[:32]


def _spelt(value: Any) -> str:
    """The same for equal values in any process."""
    if isinstance(value, Mapping):
        return f"{{{_spelt(set(map(_spelt, value.items())))}}}"
    if isinstance(value, Set):
        return repr(sorted(map(_spelt, value)))
    if isinstance(value, list | tuple):
        return repr(list(map(_spelt, value)))
    return repr(value) if isinstance(value, str | bytes) else _ADDRESS.sub("", repr(value))


async def begin_run(writer: StoreWriter, *, cumulative: bool, order: str) -> bool:
    """Ready the store, and say whether an unfinished run is resumed.

    A cumulative spider keeps its pages and returns to those that are due; any other starts afresh.
    """
    now = time.time()
    last = writer.crawl_state.get(RUN)
    reason = last and last["reason"]
    resumed = was_interrupted(writer.crawl_state)
    if resumed and not cumulative and writer.crawl_state.get(IN_MEMORY):
        logger.warning(
            "The last run ended with requests that could not be stored. To lose none of their pages,"
            " this run starts from the beginning."
        )
        resumed = False
    if resumed:
        logger.info("Resuming the last run, which ended early (%s).", reason or "it was killed")
    if last and not cumulative and not resumed:
        await writer.call(writer.store.start_afresh)
    # A job that a budget always cuts short never finishes, and must still return to its pages.
    # Nor does a watch, however it ends.
    ended = reason and (has_finished(reason) or reason.startswith((PAUSED, "closespider_")))
    if cumulative and (ended or writer.crawl_state.get(WATCHING)):
        await writer.call(writer.committer.wake_due, now)
        await writer.call(writer.committer.readmit_junk, one_of_each_family(), True)
    if writer.crawl_state.get(ORDER, order) != order:
        await writer.call(writer.committer.rescore)
    await writer.call(writer.store.wake_hosts)
    writer.set_crawl_state(ORDER, order)
    writer.set_crawl_state(IN_MEMORY, False)
    writer.set_crawl_state(RUN, {"started": now, "ended": None, "reason": None})
    return resumed


async def lift_guesses(writer: StoreWriter, options: Options, *, cumulative: bool) -> None:
    """Queue what earlier runs dropped on a guess that the owner has since turned off, or set otherwise."""
    acting = [sorted(options.guesses), options.sites.exceptions()]
    dedupe = [options.dedupe_threshold, list(options.dedupe_fields or ()), list(options.dedupe_key)]
    # A store without this record was filled under an earlier rule, which dropped distinct pages.
    last = writer.crawl_state.get(DEDUPE)
    is_refiltered = last is None or last[0] < dedupe[0] or last[1:] != dedupe[1:]

    def is_lifted(record: UrlRecord) -> bool:
        code = record.reason.code.value
        can_fetch = cumulative or record.request is not None
        if code == Code.NEAR_DUPLICATE:
            return can_fetch and is_refiltered
        return can_fetch and code in set(Guess) and code not in options.guesses_for(record.host)

    if is_refiltered or writer.crawl_state.get(GUESSES, acting) != acting:
        await writer.call(writer.committer.readmit, is_lifted, (State.SKIPPED, State.DUPLICATE, State.DEAD))
    writer.set_crawl_state(GUESSES, acting)
    writer.set_crawl_state(DEDUPE, dedupe)


def closing_state(writer: StoreWriter, reason: str) -> dict[str, Any]:
    started = writer.crawl_state.get(RUN, {}).get("started")
    run = {"started": started, "ended": time.time(), "reason": reason, "finished": has_finished(reason)}
    crawl_state: dict[str, Any] = {RUN: run}
    if has_finished(reason) and writer.crawl_state.get(ARGUMENTS):
        crawl_state[ARGUMENTS] = None
    return crawl_state
