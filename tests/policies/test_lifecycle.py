import pytest

from scrapy_forager.model.reasons import read_reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.visits import Intervals, Verdict
from scrapy_forager.policies.lifecycle import DAY, apply_verdict, history, judge_status

INTERVALS = Intervals(600, 30 * DAY)


def visit(record, status, now, *, site_up_at):
    apply_verdict(
        record, judge_status(record, status, now=now, intervals=INTERVALS, site_up_at=site_up_at), now
    )
    return record.state, record.due - now


def replay(statuses, *, site_is_up=True):
    record = UrlRecord("http://a.test/", "a.test", state=State.QUEUED)
    return [
        visit(record, status, now, site_up_at=now - 1 if site_is_up else 0)
        for now, status in zip(range(100, 10**6, 100), statuses, strict=False)
    ]


CASES = {
    "410 is final": ([410], True, (State.DEAD, 30 * DAY)),
    "a page that has just died is asked for soon": ([200, 404], True, (State.DEAD, 600)),
    "and then ever more rarely": ([200] + [404] * 9, True, (State.DEAD, 1600)),
    "until it is like any dead link": ([200] + [404] * 13, True, (State.DEAD, 30 * DAY)),
    "a first 503 waits": ([503], True, (State.FAILED, 600)),
    "a second waits longer": ([503, 403], True, (State.FAILED, 2400)),
    "a stored page stays meanwhile": ([200, 503, 503, 503, 503], True, (State.STORED, 38400)),
    "the waits run out": ([200, 503, 503, 503, 503, 503], True, (State.DEAD, 800)),
    "an answer starts the count anew": ([503, 503, 503, 503, 200, 503], True, (State.STORED, 600)),
    "an outage kills no stored page": ([200] + [503] * 40, False, (State.STORED, 30 * DAY)),
    "a page that never was can die in an outage": ([503] * 5, False, (State.DEAD, 30 * DAY)),
    "a dead page can return": ([404, 200], True, (State.STORED, DAY)),
    "a dead page that fails stays dead": ([404, 503], True, (State.DEAD, 30 * DAY)),
}


@pytest.mark.parametrize(("statuses", "site_is_up", "expected"), CASES.values(), ids=CASES)
def test_state_and_wait(statuses, site_is_up, expected):
    assert replay(statuses, site_is_up=site_is_up)[-1] == expected


def test_an_outage_kills_no_sitemap_and_no_duplicate():
    for state in (State.SKIPPED, State.DUPLICATE):
        record = UrlRecord("http://a.test/", "a.test")
        apply_verdict(record, Verdict(state, read_reason("read")), 1)
        assert {visit(record, 503, now, site_up_at=2)[0] for now in range(3, 40)} == {State.FAILED}


def test_history_is_bounded():
    record = UrlRecord("http://a.test/", "a.test")
    for now in range(100):
        visit(record, 200, now, site_up_at=now)
    assert [at for at, _, _ in history(record)] == list(range(88, 100))
