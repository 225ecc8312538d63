import pytest

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.model.visits import Verdict
from scrapy_forager.policies.health import Facts, Site, judge_health
from scrapy_forager.policies.politeness.pacing import Closure
from scrapy_forager.policies.pulse import HANGING, Pulse, Trouble, Vitals

NOW = 36_000  # 10:00:00
A, B = Site("a.test", 100, up_at=NOW - 400), Site("b.test", 20, up_at=NOW - 1)
REFUSED = Trouble("a.test", NOW - 300, "connection", 3)


def running(*sites, troubles=(), at=NOW, **facts):
    return Facts(True, 1, sites=sites, pulses=[Pulse(at, 2.0, troubles=troubles)], **facts)


def ended(reason, *sites, pulse=None, **facts):
    finished = reason in ("finished", "seeds_failed")
    return Facts(False, 1, reason, finished, sites=sites, pulses=[pulse] if pulse else [], **facts)


def closed(closure):
    return A._replace(closure=closure, closed_until=NOW + 600)


def failing(cause, failures=3, **changes):
    return [REFUSED._replace(cause=cause, failures=failures, **changes)]


IDLE = A._replace(waiting=0)
CASES = {
    "no run": (Facts(), "not started warn", "No crawl"),
    "at work": (running(B), "running good", "is running"),
    "refused": (running(A, troubles=[REFUSED]), "stalled bad", "since 09:55:00 UTC, because the connection"),
    "503s": (running(A, troubles=failing("http-503")), "stalled bad", "503 Service Unavailable"),
    "DNS": (running(A, troubles=failing("dns", 1)), "stalled bad", "name cannot be found"),
    "requests hang": (running(A, troubles=failing(HANGING, 0)), "stalled bad", "hang"),
    "a hiccup": (running(A, troubles=failing("dns", since=NOW - 2)), "running good", ""),
    "one broken page": (running(A, troubles=failing("http-503", 1)), "running good", ""),
    "forbidden pages": (running(IDLE, troubles=failing("http-403"), watching=True), "watching good", ""),
    "another worker got through": (running(A._replace(up_at=NOW), troubles=[REFUSED]), "running good", ""),
    "one of two sites": (running(A, B, troubles=[REFUSED]), "running warn", "but a.test has given no page"),
    "the other is silent too": (running(A, B._replace(up_at=1), troubles=[REFUSED]), "stalled bad", ""),
    "a frozen process": (running(A, at=NOW - 120), "stalled bad", "nothing since 09:58:00"),
    "a long delay": (running(A._replace(delay=60)), "running good", "60 s between fetches"),
    "hours": (running(closed(Closure.HOURS)), "waiting good", "10:10:00 UTC: a.test is outside its hours"),
    "a quota": (running(closed(Closure.QUOTA)), "waiting good", "daily quota"),
    "an idle watch": (running(IDLE, watching=True), "watching good", "no page is due"),
    "a watch of a dead site": (running(IDLE, troubles=[REFUSED], watching=True), "stalled bad", ""),
    "exit after 503s": (
        ended("paused", closed(Closure.DOWN), pulse=Pulse(troubles=failing("http-503"))),
        "stopped warn",
        "run again from 10:10:00 UTC: a.test has given no page",
    ),
    "Retry-After": (ended("paused", closed(Closure.ASKED)), "stopped warn", "asked to be left alone"),
    "a limit": (ended("closespider_pagecount", A), "stopped warn", "again now: it reached a limit"),
    "a spider's own reason": (ended("enough", A), "stopped warn", "closed with the reason 'enough'"),
    "Ctrl-C": (ended("shutdown", A), "stopped warn", "told to stop"),
    "a kill": (ended(None, A), "stopped warn", "killed"),
    "a dead login": (ended("login_failed", A), "stopped bad", "login"),
    "failed pages": (
        ended("finished", pulse=Pulse(failed=2, retry_at=NOW + 60)),
        "stopped warn",
        "from 10:01:00 UTC: 2 addresses",
    ),
    "a redirect loop": (ended("finished", pulse=Pulse(failed=1)), "finished warn", "1 address could"),
    "another spider's": (ended("finished", pulse=Pulse(failed=1), returns=False), "finished warn", "1 addr"),
    "a dead seed": (ended("seeds_failed", has_pages=False, failed_seed="x"), "failed bad", "was stored: x"),
    "a seed that has died": (ended("seeds_failed", failed_seed="x"), "failed bad", "No seed could"),
    "finished": (ended("finished", next_due=NOW + 86400), "finished good", "due from 2 Jan 1970, 10:00"),
}


@pytest.mark.parametrize(("facts", "verdict", "words"), CASES.values(), ids=CASES)
def test_health(facts, verdict, words):
    health = judge_health(facts, NOW)
    assert f"{health.state} {health.level}" == verdict
    assert words in health.sentence


def test_time_left_follows_the_rate_or_the_slowest_site():
    assert judge_health(running(A, B), NOW).seconds_left == 60
    assert judge_health(running(A, B._replace(delay=10)), NOW).seconds_left == 200
    assert judge_health(running(A, troubles=[REFUSED]), NOW).seconds_left is None


HANGS = {"a quick site": (0.1, 0, True), "a slow site": (8, 0, False), "a long delay": (0.1, 30, False)}


@pytest.mark.parametrize(("latency", "delay", "hangs"), HANGS.values(), ids=HANGS)
def test_a_request_hangs_by_its_sites_own_pace(latency, delay, hangs):
    vitals = Vitals()
    vitals.asked(1, "a.test", delay, 0)
    vitals.answered(1, latency)
    vitals.asked(2, "a.test", delay, 100)
    assert bool(vitals.pulse(120).troubles) == hangs


def test_the_pulse_of_a_long_run_stays_small_and_has_the_present_rate():
    vitals = Vitals()
    for second in range(5000):
        for _ in range(1 if second < 4900 else 3):
            vitals.visited(Verdict(State.STORED, Reason(Code.FETCHED)))
        pulse = vitals.pulse(second)
    assert pulse.rate == 3
    assert len(pulse.curve) <= 65
    assert (pulse.curve[0][0], pulse.curve[-1]) == (0, (4999, 5200))
