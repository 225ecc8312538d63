import json
import re
import socket
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection
from itertools import combinations
from threading import Event
from urllib.parse import urljoin, urlsplit

import pytest

from scrapy_forager.commands.web import application
from scrapy_forager.commands.web.generated import GeneratedWeb
from scrapy_forager.commands.web.resolver import loopback_address
from scrapy_forager.commands.web.server import Hit, Reply, WebServer
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.urls import domain_of
from scrapy_forager.policies.duplicates.similarity import Content, duplicate_score
from support.truth import KnownWeb


def exchange(server, request, address="127.0.0.1"):
    """All that the server sends in answer to these bytes."""
    with socket.create_connection((address, server.port), timeout=30) as client:
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
        with client.makefile("rb") as stream:
            return stream.read()


REQUESTS = {
    "a query stays as sent": (
        b"GET //a?b=%7e HTTP/1.1\r\nhOST: Shop.test:81\r\n\r\n",
        ("shop.test", "//a?b=%7e", "GET", b""),
    ),
    "any method, with a body": (
        b"PURGE / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 2\r\n\r\nhi",
        ("a.test", "/", "PURGE", b"hi"),
    ),
    "a request to a proxy": (
        b"GET http://b.test:81?q HTTP/1.1\r\nHost: a.test\r\n\r\n",
        ("b.test", "/?q", "GET", b""),
    ),
}


@pytest.mark.parametrize(("request_bytes", "expected"), REQUESTS.values(), ids=REQUESTS)
def test_request_is_recorded(request_bytes, expected):
    with WebServer(lambda hit: Reply("é")) as server:
        exchange(server, request_bytes)
    [hit] = server.hits
    assert (hit.host, hit.path, hit.method, hit.body) == expected
    assert (hit.status, hit.size) == (200, 2)
    assert hit.headers["HOST"] == hit.headers["host"]
    assert 0 < hit.at <= hit.done_at


HTML = b"Content-Type: text/html; charset=utf-8\r\n"
REPLIES = {
    "text": ("GET", Reply("é"), b"200 OK\r\n" + HTML + b"Content-Length: 2\r\n\r\n\xc3\xa9"),
    "none is 404": ("GET", None, b"404 Not Found\r\n" + HTML + b"Content-Length: 9\r\n\r\nNot found"),
    "HEAD gets no body": ("HEAD", Reply("abc"), b"200 OK\r\n" + HTML + b"Content-Length: 3\r\n\r\n"),
    "headers replace the defaults and carry raw bytes": (
        "GET",
        Reply(status=301, headers={"content-type": "a/b", "Location": "/\xc3\xa9"}),
        b"301 Moved Permanently\r\nContent-Length: 0\r\ncontent-type: a/b\r\nLocation: /\xc3\xa9\r\n\r\n",
    ),
}


@pytest.mark.parametrize(("method", "reply", "expected"), REPLIES.values(), ids=REPLIES)
def test_reply_on_the_wire(method, reply, expected):
    with WebServer(lambda hit: reply) as server:
        assert exchange(server, f"{method} / HTTP/1.1\r\n\r\n".encode()) == b"HTTP/1.1 " + expected


CONNECTIONS = {
    "kept alive": (b"GET / HTTP/1.1\r\n\r\n", {}, 2),
    "closed by HTTP/1.0": (b"GET / HTTP/1.0\r\n\r\n", {}, 1),
    "closed by the client": (b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n", {}, 1),
    "closed by the reply": (b"GET / HTTP/1.1\r\n\r\n", {"Connection": "close"}, 1),
    "cut short": (b"GET / HT", {}, 0),
    "a TLS greeting": (b"\x16\x03\x01", {}, 0),
}


@pytest.mark.parametrize(("request_bytes", "headers", "answers"), CONNECTIONS.values(), ids=CONNECTIONS)
def test_two_requests_on_one_connection(request_bytes, headers, answers, capfd):
    with WebServer(lambda hit: Reply(headers=headers)) as server:
        assert exchange(server, request_bytes * 2).count(b"200 OK") == answers
    assert capfd.readouterr().err == ""


def test_one_port_on_each_address():
    addresses = ["127.0.0.1", "127.0.0.7"]
    with WebServer(lambda hit: Reply(), addresses) as server:
        assert all(b"200 OK" in exchange(server, b"GET / HTTP/1.1\r\n\r\n", address) for address in addresses)
        assert server.url("a.test", "/b") == f"http://a.test:{server.port}/b"


@pytest.mark.parametrize("addresses", [["0.0.0.0"], ["127.0.0.1", "::"], []])
def test_only_loopback_is_served(addresses):
    with pytest.raises(ValueError, match="loopback"):
        WebServer(lambda hit: None, addresses)


def test_a_fault_in_the_answer_function_is_shown(capfd):
    with WebServer(lambda hit: 1 / 0) as server:
        assert exchange(server, b"GET / HTTP/1.1\r\n\r\n").startswith(b"HTTP/1.1 500")
    assert "ZeroDivisionError" in capfd.readouterr().err


def test_a_delayed_reply_holds_up_neither_others_nor_the_stop():
    asked = Event()

    def answer(hit):
        asked.set()
        return Reply(delay=3600 if hit.path == "/slow" else 0)

    with WebServer(answer) as server:
        slow = HTTPConnection("127.0.0.1", server.port, timeout=30)
        slow.request("GET", "/slow")
        assert asked.wait(30)
        exchange(server, b"GET / HTTP/1.1\r\n\r\n")
    with closing(slow), pytest.raises(ConnectionError):
        slow.getresponse()
    assert [hit.status for hit in server.hits] == [None, 200]


NAMES = {
    "localhost": ("localhost", "127.0.0.1"),
    "a name under .localhost": ("a.localhost", "127.0.0.1"),
    "capitals and a final dot": ("Shop.TEST.", "127.0.0.1"),
    "a numbered first label": ("ip7.shop.test", "127.0.0.7"),
    "a numbered later label": ("www.ip7.test", "127.0.0.1"),
    "a number out of range": ("ip256.shop.test", None),
    "a loopback literal": ("127.0.0.9", "127.0.0.9"),
    "another literal": ("192.0.2.1", None),
    "another name": ("shop.test.invalid", None),
    "a numbered label of another name": ("ip7.invalid", None),
}


@pytest.mark.parametrize(("name", "expected"), NAMES.values(), ids=NAMES)
def test_loopback_address(name, expected):
    assert loopback_address(name) == expected


def fetch(web, host, path):
    return web.answer(Hit(host, path, headers={"Host": f"{host}:81"}))


def walk(web):
    """Every address that the seeds lead to, with its reply, and how often each is linked."""
    replies, linked = {}, Counter()
    waiting = [(host, "/") for host in web.seeds]
    while waiting:
        if (address := waiting.pop()) in replies:
            continue
        reply = replies[address] = fetch(web, *address)
        source = f"{reply.body} {reply.headers}" if reply else ""
        for href in re.findall(r"""(?:href="|url=|replace\("|Location': ')([^"']+)""", source):
            url = urlsplit(urljoin(f"http://{address[0]}:81/", href))
            assert url.port == 81
            waiting.append((url.hostname, url.path))
            linked[waiting[-1]] += 1
    return replies, linked


SIZES = {"the default": (6, 400), "small": (6, 30), "one host": (1, 80), "home pages alone": (80, 80)}


@pytest.mark.parametrize(("hosts", "pages"), SIZES.values(), ids=SIZES)
def test_the_truth_names_all_that_is_reachable(hosts, pages):
    web = KnownWeb(hosts=hosts, pages=pages)
    replies, _ = walk(web)
    articles = {address for group in web.articles for address in group}
    hops = {(redirect.host, path) for redirect in web.redirects for path in redirect.paths}
    assert set(replies) == articles | hops | {*web.dead, *web.blocked, *web.noindex}
    assert {address for address, reply in replies.items() if reply is None} == set(web.dead)
    assert {address for address, reply in replies.items() if reply and "noindex" in reply.body} == {
        *web.noindex
    }
    assert len(web.articles) == pages
    assert len({domain_of(host) for host in web.seeds}) == hosts


def test_a_small_web_has_every_oddity():
    web = KnownWeb(pages=30)
    assert sorted((fetch(web, r.host, r.path).status, *r.kinds) for r in web.redirects) == [
        (200, "canonical"),
        (200, "js"),
        (200, "meta"),
        (200, "refresh"),
        (301, "http"),
        (301, "http", "meta", "js"),
        (302, "http"),
    ]
    assert all([web.reprints, web.dead, web.noindex])
    [(host, path)] = web.blocked
    assert path.startswith(re.search("Disallow: (.+)", fetch(web, host, "/robots.txt").body)[1])


def test_sizes_and_links_are_skewed():
    web = KnownWeb()
    sizes = Counter(group[0][0] for group in web.articles)
    assert max(sizes.values()) > 5 * min(sizes.values())
    counts = sorted(walk(web)[1].values(), reverse=True)
    assert sum(counts[: len(counts) // 10]) > sum(counts) / 2


def test_only_the_copies_of_an_article_are_near_duplicates():
    web = KnownWeb(pages=150)
    pages = []
    for number, group in enumerate(web.articles):
        for host, path in group:
            page = Page(fetch(web, host, path).body, f"http://{host}{path}")
            pages.append((number, host, Content(page.title, page.text)))
    for (group_a, host_a, a), (group_b, host_b, b) in combinations(pages, 2):
        for new, kept in ((a, b), (b, a)):
            merged = set(a.bands) & set(b.bands) and duplicate_score(
                new, kept, same_site=host_a == host_b, threshold=0.8
            )
            assert bool(merged) == (group_a == group_b)


def test_the_seed_decides_the_pages():
    first, again, other = (fetch(KnownWeb(seed), "daily-tide.test", "/stories/3") for seed in (1, 1, 2))
    assert first == again != other


def test_a_huge_web_is_made_on_demand():
    assert fetch(KnownWeb(pages=10**9), "daily-tide.test", "/stories/123456789").status == 200


@pytest.mark.parametrize(
    "path", ["/stories/0", "/stories/01", "/stories/9999", "/moved/1", "/reprint/1", "/x"]
)
def test_no_other_page_exists(path):
    assert fetch(KnownWeb(), "daily-tide.test", path) is None


@pytest.mark.parametrize("scripted", [True, False], ids=["when asked for", "not otherwise"])
def test_the_first_site_has_a_section_that_a_script_builds(scripted):
    web = GeneratedWeb(scripted=scripted)
    home, shell = (web.answer(Hit(web.seeds[0], path)) for path in ("/", application.PATH))

    assert (application.PATH in home.body, shell is not None) == (scripted, scripted)
    assert web.answer(Hit(web.seeds[1], application.PATH)) is None


def test_each_route_of_that_section_has_its_own_text_and_leads_to_the_next():
    replies = [application.answer(f"/walks/{number}.json") for number in range(application.PAGES)]
    walks = [json.loads(reply.body) for reply in replies]

    assert [walk["next"] for walk in walks] == ["#/1", "#/2", "#/3", "#/4", "#/5", "/walks/"]
    assert len({walk["paragraphs"][0] for walk in walks}) == application.PAGES
