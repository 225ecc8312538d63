"""Stored requests that a site refuses after a resume, because the login in them died with the last process.

Such a request is set aside, unseen by the spider. When the rest is done, `start` runs again, and the pages
that led to those requests are fetched once more, so that the spider makes them anew with its fresh login.
If the login itself fails, the run stops and keeps them.
"""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from enum import Enum, auto

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.transaction import CommitResult
from scrapy_forager.model.visits import Verdict, Visit
from scrapy_forager.pages.urls import document_key
from scrapy_forager.policies.junk.soft404.addresses import names_sign_in, returns_to
from scrapy_forager.policies.junk.soft404.notices import BRIEF
from scrapy_forager.policies.logins import has_password_field
from scrapy_forager.scheduler_ext.compat import Compat, Result
from scrapy_forager.scheduler_ext.parsing import page_of
from scrapy_forager.scheduler_ext.requests.cache import RequestCache
from scrapy_forager.scheduler_ext.runs.resuming import LOGIN_FAILED
from scrapy_forager.scheduler_ext.runs.run import Run

logger = logging.getLogger(__name__)

SET_ASIDE = Verdict(State.SKIPPED, Reason(Code.STALE_LOGIN, "it was refused after a resume, and is kept"))

_REFUSALS_OF_A_DEAD_LOGIN = 10
_WITHOUT_PAGE = (State.FAILED, State.DEAD, State.BLOCKED, State.SKIPPED)


class _Phase(Enum):
    SETTING_ASIDE = auto()
    STARTING_AGAIN = auto()
    DELIVERING = auto()  # the login works, so a refusal is the page's own


class StaleRequests:
    def __init__(
        self, run: Run, compat: Compat, cache: RequestCache, start_again: Callable[[], Awaitable[None]]
    ) -> None:
        self._run, self._compat, self._writer = run, compat, run.writer
        self._cache = cache
        self._start_again = start_again
        self._phase = _Phase.SETTING_ASIDE
        self._is_busy = False
        self._refusals: Counter[str] = Counter()  # by host
        self._accepting: set[str] = set()  # the hosts that have answered a stale request
        self._sound_parents: set[int | None] = set()  # the pages that made such a request
        self._fetched_again: set[int] = set()
        self._login_pages: set[int] = set()
        self._login_failure: str | None = None
        self._has_fresh_pages = False
        self._met_stored = False  # whether a new request has given way to one that the store had
        self._failed_before = run.last_reason == LOGIN_FAILED
        self._writer.after_commit.append(self._note_known)

    def _note_known(self, visits: list[Visit], result: CommitResult) -> None:
        self._met_stored |= bool(result.known)

    async def begin(self) -> None:
        await self._writer.call(self._writer.committer.readmit, _is_set_aside)

    def is_hopeless(self, record: UrlRecord) -> bool:
        """Whether to set a request aside without sending it."""
        is_dead = self._refusals[record.host] >= _REFUSALS_OF_A_DEAD_LOGIN
        return is_dead and record.host not in self._accepting and self._is_stale(record)

    def sets_aside(
        self, record: UrlRecord, request: Request, result: Result, *, in_resume_phase: bool
    ) -> bool:
        is_refused = self._is_refusal(request, result)
        is_page = isinstance(result, Response) and result.status < 300 and not is_refused
        if self._is_stale(record):
            if is_refused:
                self._refusals[record.host] += 1
                self._met_stored |= in_resume_phase
            elif is_page:
                self._accepting.add(record.host)
                self._sound_parents.add(record.via)
            return is_refused
        if is_page and record.history:
            self._fetched_again.add(record.key)
        if in_resume_phase:
            self._note_login_step(record, request, result)
        elif is_page and record.history is None and request.method == "GET":
            self._has_fresh_pages = True
        return False

    def _is_stale(self, record: UrlRecord) -> bool:
        return self._phase is not _Phase.DELIVERING and self._cache.is_inherited(record.request)

    def _is_refusal(self, request: Request, result: Result) -> bool:
        if isinstance(result, Request):
            target = result.url
            is_login = names_sign_in(target) or document_key(target) in self._login_pages
            return target != request.url and (is_login or returns_to(target, request.url))
        if not isinstance(result, Response):
            return False
        page = page_of(result) if has_password_field(result.body) else None
        return result.status in (401, 403) or bool(page and len(page.text) <= BRIEF)

    def _note_login_step(self, record: UrlRecord, request: Request, result: Result) -> None:
        self._login_pages.add(document_key(request.url))
        if isinstance(result, Request) or (isinstance(result, Response) and result.status < 400):
            return
        # A start page that failed before the interruption too is no part of the login.
        if self._failed_before or record.state not in _WITHOUT_PAGE:
            answer = f"HTTP {result.status}" if isinstance(result, Response) else type(result.value).__name__
            self._login_failure = f"{record.url.partition('?')[0]} gave {answer}"

    def has_work(self) -> bool:
        """Take the next step, now that nothing else waits."""
        if self._refusals and not self._is_busy and self._phase is not _Phase.DELIVERING:
            self._is_busy = True
            deferred_from_coro(self._step())
        return self._is_busy

    async def _step(self) -> None:
        try:
            if cause := self._login_failure or await self._advance():
                self._stop(cause)
                return
            await self._writer.commit()
        except Exception as error:
            self._writer.fail(error)
        self._is_busy = False
        self._compat.wake()

    async def _advance(self) -> str | None:
        """Enter the next phase, or give the cause to stop."""
        writer = self._writer
        # With the token in each URL, all has been crawled anew already.
        is_redone = self._has_fresh_pages and not self._met_stored
        if self._phase is _Phase.SETTING_ASIDE and not is_redone:
            self._phase = _Phase.STARTING_AGAIN
            logger.info("Stored requests were refused. Starting again, to make them with the new login.")
            await writer.call(writer.committer.forget_ancestors, _is_set_aside)
            await self._start_again()
        elif self._has_fresh_pages or self._failed_before or not await writer.call(self._any_left):
            self._phase = _Phase.DELIVERING
            await self.begin()
        else:
            return "the spider's start did not lead to them again"
        return None

    def _any_left(self) -> bool:
        """A page that is reached again, and whose other stored requests work, has only dropped the link."""
        sound = self._sound_parents & self._fetched_again
        skipped = self._writer.store.each(State.SKIPPED)
        return any(_is_set_aside(record) and record.via not in sound for record in skipped)

    def _stop(self, cause: str) -> None:
        self._run.stop(
            LOGIN_FAILED,
            f"The site refuses the stored requests, and the login seems to have failed: {cause}."
            " They are kept, and the next run resumes with them.",
        )


def _is_set_aside(record: UrlRecord) -> bool:
    return record.reason.code is Code.STALE_LOGIN
