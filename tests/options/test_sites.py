import zoneinfo
from datetime import datetime

import pytest

from scrapy_forager.options.sites import NO_RULE, Sites
from support.installs import base_install


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def rule(**keys):
    return Sites({"a.test": keys}).rule_for("a.test")


MATCHES = {
    "the host itself": ("a.test", "a.test", True),
    "a subdomain": ("a.test", "x.y.a.test", True),
    "a name that only ends alike": ("a.test", "ba.test", False),
    "the domain above": ("www.a.test", "a.test", False),
    "a wildcard": ("*.a.test", "x.a.test", True),
    "a URL with a port, in capitals": ("https://A.test:8443/", "a.test", True),
    "a closing dot": ("a.test", "a.test.", True),
    "another script": ("bücher.test", "xn--bcher-kva.test", True),
    "an address": ("127.0.0.2", "127.0.0.2", True),
    "an IPv6 address": ("[::1]", "::1", True),
}


@pytest.mark.parametrize(("key", "host", "applies"), MATCHES.values(), ids=MATCHES)
def test_which_hosts_a_key_names(key, host, applies):
    assert (Sites({key: {"delay": 2}}).rule_for(host) is not NO_RULE) == applies


def test_the_nearest_rule_holds_and_json_is_read():
    sites = Sites('{"a.test": {"delay": 2, "concurrency": "3"}, "img.a.test": {"delay": 0}}')
    found = [sites.rule_for(host) for host in ("www.a.test", "x.img.a.test")]
    assert [(rule.delay, rule.concurrency) for rule in found] == [(2, 3), (0, None)]


OPENINGS = {
    "within": ("9-17", "UTC", "2026-06-01T09:00Z", None),
    "the end is outside": ("9-17", "UTC", "2026-06-01T17:00Z", "2026-06-02T09:00Z"),
    "across midnight": ("22-6", "UTC", "2026-06-01T05:59Z", None),
    "minutes": ("22:30-06:00", "UTC", "2026-06-01T22:00Z", "2026-06-01T22:30Z"),
    "the nearer of two": (["1-2", "13-14"], "UTC", "2026-06-01T03:00Z", "2026-06-01T13:00Z"),
    "all day": ("0-24", "UTC", "2026-06-01T23:59Z", None),
    "the site's own clock": ("1-5", "Asia/Tokyo", "2026-06-01T03:00Z", "2026-06-01T16:00Z"),
    "the clocks go forward": ("5-6", "Europe/Oslo", "2026-03-28T12:00+01:00", "2026-03-29T05:00+02:00"),
    "the repeated hour": ("2:30-4", "Europe/Oslo", "2026-10-25T02:10+01:00", "2026-10-25T02:30+01:00"),
    "spans with limits never close": ({"1-2": {"delay": 0}}, "UTC", "2026-06-01T12:00Z", None),
}


@pytest.mark.parametrize(("hours", "zone", "now", "opens"), OPENINGS.values(), ids=OPENINGS)
def test_hours(hours, zone, now, opens):
    assert rule(hours=hours, timezone=zone).opens_at(moment(now)) == (moment(opens) if opens else 0)


def test_a_span_changes_only_the_limits_that_it_names():
    site = rule(delay=5, concurrency=2, hours={"22-6": {"delay": 0.5}})
    night, day = site.at(moment("2026-06-01T23:00Z")), site.at(moment("2026-06-01T06:00Z"))
    assert (night.delay, night.concurrency, day.delay) == (0.5, 2, 5)


def test_a_day_of_25_hours_has_one_quota():
    next_day = rule(timezone="Europe/Oslo").next_day(moment("2026-10-25T00:30+02:00"))
    assert next_day == moment("2026-10-26T00:00+01:00")


MISTAKES = {
    "a misspelt key": ({"a.test": {"dealy": 1}}, "Did you mean delay"),
    "a negative delay": ({"a.test": {"delay": -1}}, "for a.test: delay must be a number"),
    "no concurrency": ({"a.test": {"concurrency": 0}}, "concurrency must be"),
    "a number for a rule": ({"a.test": 2}, "must be a dict"),
    "a path": ({"a.test/blog": {}}, "not a host or a domain"),
    "a wildcard alone": ({"*": {}}, "not a host or a domain"),
    "one host twice": ({"a.test:80": {}, "a.test:81": {}}, "two keys for a.test"),
    "words for hours": ({"a.test": {"hours": "night"}}, "spans of the day"),
    "past the end of the day": ({"a.test": {"hours": "1-24:30"}}, "spans of the day"),
    "a quota within a span": ({"a.test": {"hours": {"1-2": {"daily_quota": 1}}}}, "no key 'daily_quota'"),
    "an unknown zone": ({"a.test": {"timezone": "Mars/Olympus"}}, "such as 'Europe/Oslo'"),
}


@pytest.mark.parametrize(("setting", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named(setting, message):
    with pytest.raises(ValueError, match=message):
        Sites(setting)


def test_a_timezone_works_without_a_system_zone_database():
    zoneinfo.reset_tzpath([])
    zoneinfo.ZoneInfo.clear_cache()
    try:
        oslo = rule(timezone="Europe/Oslo")
    finally:
        zoneinfo.reset_tzpath()
    assert oslo.next_day(moment("2027-07-01T12:00+00:00")) == moment("2027-07-01T22:00+00:00")
    assert "tzdata" in base_install()


def test_selectors_are_read():
    found = rule(content="main .post", remove=[".ad", "#share"])
    assert (found.content, found.remove) == ("main .post", ".ad, #share")


@pytest.mark.parametrize("selector", ["div[", "//main", 3])
def test_a_bad_selector_is_refused(selector):
    with pytest.raises(ValueError, match=r"a\.test.*content.*must be a CSS selector"):
        rule(content=selector)
