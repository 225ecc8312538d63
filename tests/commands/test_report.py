import re
from contextlib import closing
from itertools import pairwise

import pytest

from scrapy_forager import store as stores
from scrapy_forager.collection.snapshot import take_snapshot
from scrapy_forager.commands.report import charts, write_report
from scrapy_forager.commands.report.contents import gather, some_of_each
from scrapy_forager.commands.report.rendering import render
from scrapy_forager.commands.report.webapp import is_own_host
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import read_reason
from scrapy_forager.model.records import Batch, Document, HostNote, State, UrlRecord
from scrapy_forager.policies.lifecycle import DAY, note

NOW = 1_800_000_000
FINE = State.STORED, "fetched"


LOOP, BROKEN, INSECURE, LONG, HOME, ABROAD = "loop", "broken", "insecure", "long", "home", "abroad"


def chain(*names, ending=FINE, **fields):
    """The records of addresses that each redirect to the next."""
    urls = [name if "://" in name else f"https://a.test/{name}" for name in names]
    end = UrlRecord(
        urls[-1], "", key=hash(urls[-1]), state=ending[0], reason=read_reason(ending[1]), **fields
    )
    hops = [
        UrlRecord(url, "", key=hash(url), state=State.REDIRECT, target=hash(to)) for url, to in pairwise(urls)
    ]
    return hops if urls[-1] in urls[:-1] else [*hops, end]


def chains_in(store, records):
    store.commit(Batch(records), max)
    return list(take_snapshot(store, NOW).chains.values())


CHAINS = {
    "three hops are usual": (chain("a", "b", "c", "d"), []),
    "four are not": (chain("a", "b", "c", "d", "e"), [LONG]),
    "a circle that nothing leads to": (chain("a", "b", "a"), [LOOP]),
    "a way into a circle": (chain("a", "b", "c", "b"), [LOOP]),
    "a loop that was given up": (chain("a", "b", ending=(State.FAILED, "redirect-loop: back")), [LOOP]),
    "a loop of one": (chain("a", ending=(State.FAILED, "redirect-loop: back")), [LOOP]),
    "a soft 404": (
        chain("a", ending=(State.DEAD, "soft-404: it redirects to /"), metadata='{"hop": "dead end"}'),
        [BROKEN],
    ),
    "a dead end": (chain("a", "b", ending=(State.DEAD, "http-404")), [BROKEN]),
    "a failure of the crawl's own": (chain("a", "b", ending=(State.FAILED, "pipeline-error")), []),
    "an end that waits": (chain("a", "b", ending=(State.QUEUED, "waiting")), []),
    "up to https and www": (chain("http://a.test/", "https://www.a.test/"), []),
    "through http": (chain("a", "http://a.test/b", "c"), [INSECURE]),
    "a story that leads home": (chain("story", "index.html"), [HOME]),
    "a front page that leads home": (chain("index.php", ""), []),
    "a page that is named by its query": (chain("story", "?p=12"), []),
    "another owner": (chain("a", "https://b.test/a"), [ABROAD]),
}


@pytest.mark.parametrize(("records", "flags"), CHAINS.values(), ids=CHAINS)
def test_what_is_abnormal_about_a_chain(store, records, flags):
    assert [found["flags"] for found in chains_in(store, records)] == [flags]


def test_a_common_flag_does_not_hide_a_rare_one(store):
    circles = [record for number in range(30) for record in chain(f"circle{number}", f"circle{number}")]

    shown = some_of_each(chains_in(store, circles + chain("a", "https://b.test/a")), 3)

    assert [found["flags"] for found in shown] == [[LOOP], [LOOP], [ABROAD]]


PACES = {
    "one visit has none": ([5], None),
    "in any order": ([4, 0, 2], 2),
    "the rest between runs is left out": ([0, 1, 2, DAY, DAY + 1], 1),
    "a site that is seldom visited": ([0, 1, 3600, 7200], 2400),
}


@pytest.mark.parametrize(("times", "expected"), PACES.values(), ids=PACES)
def test_pace(times, expected):
    assert charts.pace(times) == expected


@pytest.mark.parametrize("seconds", [0, 0.2, 7, 1000, DAY, 9 * DAY, 400 * DAY, 4000 * DAY])
def test_a_chart_of_any_length_has_a_few_distinct_ticks(seconds):
    chart = charts.growth({"stored": [NOW + 0.5] * 7, "junk": [], "dead": [NOW + 0.5 + seconds]}, 0)

    assert 1 <= len({tick.label for tick in chart.times}) == len(chart.times) <= 5
    assert all(0 <= tick.at <= 100 for tick in chart.times)
    assert [tick.label for tick in chart.amounts] == ["0", "2", "4", "6", "8"]
    assert [(name, points.split()[-2]) for name, points in chart.areas] == [
        ("dead", "100.00,0.0"),
        ("stored", "100.00,12.5"),
    ]


def record(key, state, reason, *visits, host="a.test", **fields):
    made = UrlRecord(
        f"https://{host}/{key}", host, key=key, state=state, reason=read_reason(reason), **fields
    )
    for at in visits:
        note(made, at, state, reason)
    return made


@pytest.fixture
def store(request, tmp_path):
    on_redis = getattr(request, "param", "") == "redis"
    location = request.getfixturevalue("redis_url") if on_redis else str(tmp_path / "store")
    with closing(stores.open_for_crawl(location, "forager")) as opened:
        yield opened


@pytest.mark.parametrize("store", ["sqlite", "redis"], indirect=True)
def test_every_url_is_counted_once_and_long_lists_keep_their_totals(store):
    hourly = range(NOW - 30 * 3600, NOW, 3600)
    failing = record(2, *FINE, NOW - 2 * DAY, due=NOW - 1)
    note(failing, NOW - 60, State.FAILED, "http-503")
    records = [
        record(1, *FINE, *(at - 3 * DAY for at in hourly), NOW - 60, rank=5, due=NOW + 2 * DAY),
        failing,
        record(
            3,
            State.REDIRECT,
            "temporary: js redirect to https://a.test/4",
            NOW,
            target=4,
            metadata='{"hop": "js"}',
        ),
        record(4, State.DEAD, "http-404", NOW),
        record(5, State.SKIPPED, "thin: the page is empty", NOW),
        record(6, State.SKIPPED, "noindex: no", NOW),
        record(7, State.SKIPPED, "trap: a calendar"),
        record(8, State.BLOCKED, "robots: no", NOW),
        record(9, State.QUEUED, "waiting", waiting=True),
        record(10, State.DUPLICATE, "alias: of 2", target=2),
        *(
            record(key, State.DUPLICATE, "near-duplicate", NOW, host=f"s{key}.test", target=1, similarity=0.9)
            for key in range(100, 170)
        ),
    ]
    faults = {"s169.test": {"dns": 2}}
    hosts = [
        HostNote(host, 0, {"faults": faults.get(host, {})}) for host in {record.host for record in records}
    ]
    store.commit(Batch(records, hosts=hosts, documents=[Document(1, 1, (), {"title": "One"})]), max)

    report = gather(store, take_snapshot(store, NOW))

    assert report.outcomes == {
        "stored": 2,
        "duplicate": 70,
        "redirect": 1,
        "dead": 1,
        "junk": 1,
        "failed": 0,
        "other": 1,
    }
    assert [cause.code for cause in report.not_fetched] == ["alias", "robots", "trap"]
    assert report.growth.start == hourly[0] - 3 * DAY  # which its history has long lost
    assert [row[:2] for row in report.redirects.kinds] == [("JavaScript", 1)]
    assert [row[:2] for row in report.redirects.flags] == [("Ends at no page", 1)]
    assert [(group["title"], group["count"], len(group["copies"])) for group in report.groups.entries] == [
        ("One", 70, 5),
        ("", 1, 1),
    ]
    assert [row[:2] for row in report.checked if row[1]] == [("Within an hour", 1), ("Within a week", 1)]
    assert [row[:2] for row in report.due if row[1]] == [("Due now", 1), ("Within a week", 1)]
    assert [site["host"] for site in report.sites[49:]] == ["s148.test", "s169.test"]
    page = render("report.html", report=report)
    assert all(words in page for words in ("51 of 71 sites", "and 65 more", "1 with trouble"))
    assert "Next visit" not in page  # no returns were planned, as for a project's own spider


def test_an_empty_store_has_a_report(store, tmp_path):
    write_report(store, tmp_path / "new" / "report.html")
    assert "Nothing has been fetched yet" in (tmp_path / "new" / "report.html").read_text()


def test_a_file_that_cannot_be_written_is_named(store, tmp_path):
    with pytest.raises(ForagerError, match=re.escape(f"cannot be written to {tmp_path}: Is a directory")):
        write_report(store, tmp_path)


def test_only_web_addresses_become_links(store, tmp_path):
    urls = [
        "javascript:alert(1)",
        "data:text/html,x",
        "file:///x",
        'https://a.test/"><b>\udcff',
        "http://a.test/",
    ]
    records = [record(key, *FINE, NOW) for key in range(len(urls))]
    for made, url in zip(records, urls, strict=True):
        made.url = url.encode(errors="replace").decode()
    titles = [Document(0, 0, (), {"title": ["<b>", 1]}), Document(1, 1, (), {"title": "half \udcff\x00"})]
    store.commit(Batch(records, documents=titles), max)

    write_report(store, tmp_path / "report.html")

    page = (tmp_path / "report.html").read_text()
    assert set(re.findall(r'<a [^>]*href="([^#"]*)"', page)) == {
        "http://a.test/",
        "https://a.test/%22%3E%3Cb%3E?",
    }
    assert "javascript:alert(1)" in page
    assert not re.search("<b>|\x00", page)


HOSTS = {
    "localhost:8377": True,
    "LOCALHOST.": True,
    "127.0.0.1:8377": True,
    "[::1]:8377": True,
    "other.test:8377": False,
    "localhost.other.test": False,
    "127.0.0.1.other.test": False,
    "": False,
}


@pytest.mark.parametrize(("header", "expected"), HOSTS.items())
def test_own_host(header, expected):
    assert is_own_host(header, {"localhost"}) is expected
