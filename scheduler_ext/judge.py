"""Reads a download's result into a verdict on its URL."""

from dataclasses import replace

from scrapy import Request
from scrapy.http import Response

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.visits import Verdict
from scrapy_forager.options import Options
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.policies import lifecycle
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext.faults import IS_UNCHANGED, refusal_for
from scrapy_forager.scheduler_ext.hops import hops_of
from scrapy_forager.scheduler_ext.parsing import retry_wait

_NOT_MODIFIED = Reason(Code.UNCHANGED, "HTTP 304")


class Judge:
    def __init__(self, options: Options, pacer: Pacer, *, by_url: bool) -> None:
        self._options, self._pacer, self._by_url = options, pacer, by_url

    def answer(
        self, record: UrlRecord, request: Request, answer: Response | BaseException, now: float
    ) -> Verdict:
        intervals = self._options.revisit_bounds(record.host)
        up_at = self._pacer.host(record.host).health.up_at
        if isinstance(answer, Response):
            if answer.status == 304 and request.meta.get(IS_UNCHANGED):
                return Verdict(State.STORED, _NOT_MODIFIED, due=now + intervals.within(lifecycle.DAY))
            verdict = lifecycle.judge_status(
                record, answer.status, now=now, intervals=intervals, site_up_at=up_at
            )
            return self._put_off(verdict, answer, now)
        refusal = refusal_for(answer)
        if refusal.state is State.FAILED:
            up_at = 0.0 if refusal.excused else up_at
            verdict = lifecycle.judge_failure(
                record, refusal.reason, now=now, intervals=intervals, site_up_at=up_at
            )
        else:
            verdict = lifecycle.judge_refusal(
                record, refusal.state, refusal.reason, now=now, intervals=intervals
            )
        return self._put_off(replace(verdict, hop=refusal.hop), refusal.response, now)

    def successor(
        self, record: UrlRecord, request: Request, successor: Request, key: int, now: float
    ) -> Verdict:
        """Judge a request that a middleware has replaced by one for another page."""
        hops, hop, permanent = hops_of(successor), "a middleware's", False
        if len(hops) > len(hops_of(request)):
            kind, permanent = hops[-1]["kind"], hops[-1]["permanent"]
            hop = f"HTTP {successor.meta['redirect_reasons'][-1]}" if kind == "http" else kind
        url = without_credentials(successor.url)
        intervals = self._options.revisit_bounds(record.host)
        return lifecycle.judge_redirect(key, url, hop, permanent=permanent, now=now, intervals=intervals)

    def _put_off(self, verdict: Verdict, response: Response | None, now: float) -> Verdict:
        if not (self._by_url and response and verdict.state in (State.FAILED, State.DEAD)):
            return verdict
        seconds = retry_wait(response, now)
        return lifecycle.put_off(verdict, seconds, now) if seconds else verdict
