import pytest

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.middlewares import dns
from scrapy_forager.middlewares.addresses import listed_refusal
from scrapy_forager.options import Options
from support.polite import OTHER_SCHEDULER, PLAIN, hits, seeds, shorten_answers
from support.sites import moved, page

LISTS = {
    "no lists": ({}, "10.0.0.1", False),
    "denied": ({"FORAGER_DENY_IPS": "10.0.0.0/8"}, "10.255.0.1", True),
    "beside the denied": ({"FORAGER_DENY_IPS": "10.0.0.0/8"}, "11.0.0.0", False),
    "allowed": ({"FORAGER_ALLOW_IPS": ["10.0.0.1", "fd00::/8"]}, "fd00::1", False),
    "beside the allowed": ({"FORAGER_ALLOW_IPS": "10.0.0.1"}, "10.0.0.2", True),
    "both": ({"FORAGER_ALLOW_IPS": "10.0.0.0/8", "FORAGER_DENY_IPS": "10.1.0.0/16"}, "10.1.0.1", True),
    "written as IPv6": ({"FORAGER_DENY_IPS": "10.0.0.0/8"}, "::ffff:10.0.0.1", True),
}


@pytest.mark.parametrize(("settings", "address", "refused"), LISTS.values(), ids=LISTS)
def test_lists(settings, address, refused):
    assert bool(listed_refusal(dns.parse_address(address), Options.from_settings(settings))) == refused


def away(path):
    return f"http://ip2.a.test:{{port}}/{path}"


WAYS = {
    **{f"/{status}": moved(away(status), status) for status in (301, 302, 303, 307, 308)},
    "/header": Reply("", headers={"Refresh": f"0;url={away('header')}"}),
    "/meta": f'<meta http-equiv="refresh" content="0;url={away("meta")}">',
    "/script": f'<script>location.replace("{away("script")}")</script>',
    "/literal": moved("http://127.0.0.2:{port}/literal"),
}
CANONICALS = {
    "/tag": page("tag", head=f'<link rel="canonical" href="{away("tag")}">'),
    "/link": Reply(page("link"), headers={"Link": f'<{away("link")}>; rel="canonical"'}),
}
LINKS = [
    away("linked"),
    "http://127.0.0.2:{port}/number",
    "http://b.test:{port}/near",
    "http://c.test:{port}/near",
]
SITE = {f"a.test{path}": reply for path, reply in (WAYS | CANONICALS).items()} | {
    "a.test/": page("home", *WAYS, *CANONICALS, *LINKS),
    "c.test/robots.txt": moved(away("robots.txt")),
    "b.test/near": page("near"),
    "/linked": page("linked"),
}
ADDRESSES = ["127.0.0.1", "127.0.0.2"]
GUESSES = {"FORAGER_GUESSES": ["private-address", "canonical"]}

GUARDS = {
    "private, by default": ("forager", {}, "private-address"),
    "denied, without robots.txt": (
        "forager",
        {"FORAGER_DENY_IPS": "127.0.0.2/32", "ROBOTSTXT_OBEY": False},
        "denied-address",
    ),
    "not allowed": ("forager", {"FORAGER_ALLOW_IPS": "127.0.0.1"}, "denied-address"),
    "denied to another spider": ("plain", {"FORAGER_DENY_IPS": "127.0.0.2"}, "denied-address"),
    "private, on another spider's request": ("plain", GUESSES, "private-address"),
    "private, under another scheduler": ("plain", GUESSES | OTHER_SCHEDULER, None),
}


@pytest.mark.parametrize(("spider", "settings", "reason"), GUARDS.values(), ids=GUARDS)
def test_nothing_leads_to_a_refused_address(project, serve, spider, settings, reason):
    server = serve(SITE, ADDRESSES)

    run = project.crawl(spider, seeds=server.url("a.test"), scope="any", settings=PLAIN | settings)

    assert not hits(server, "ip2.a.test", "127.0.0.2")
    assert {hit.path for hit in hits(server, "a.test")} >= WAYS.keys()
    kept = {server.url("b.test", "/near"), *(server.url("a.test", path) for path in CANONICALS)}
    assert kept <= {item.get("url") for item in run.items}
    if reason:
        answer = project.why(server.url("ip2.a.test", "/script"))
        assert (answer["state"], answer["reason"].partition(":")[0]) == ("blocked", reason)
        assert run.stats[f"forager/blocked/{reason}"] >= len(WAYS) + 2


OPENINGS = {
    "allowed": ("forager", {"FORAGER_ALLOW_IPS": "127.0.0.0/24"}, []),
    "a seed is on it": ("forager", {}, ["ip2.seed.test"]),
    "another spider, by default": ("plain", {}, []),
}


@pytest.mark.parametrize(("spider", "settings", "more_seeds"), OPENINGS.values(), ids=OPENINGS)
def test_everything_leads_to_an_address_that_is_let_in(project, serve, spider, settings, more_seeds):
    server = serve(SITE, ADDRESSES)

    run = project.crawl(
        spider, seeds=seeds(server, "a.test", *more_seeds), scope="any", settings=PLAIN | settings
    )

    reached = {hit.path for hit in hits(server, "ip2.a.test", "127.0.0.2")}
    assert reached >= {*WAYS, *(CANONICALS if spider == "forager" else ()), "/linked", "/number"}
    assert ("add 'private-address' to FORAGER_GUESSES" in run.log) == (spider == "plain")


def test_a_seed_on_a_denied_address_is_refused(project, serve):
    server = serve(SITE)
    project.fail_to_crawl(seeds=server.url("a.test"), settings={"FORAGER_DENY_IPS": "127.0.0.0/8"})
    assert not server.hits
    assert project.why(server.url("a.test"))["state"] == "blocked"


def test_answers_are_cached_and_expire(project, serve):
    server = serve({"/": page("home", "/a", "/b", "/c"), "/a": Reply(page("a"), delay=1.2)})
    settings = {"TWISTED_DNS_RESOLVER": "support.polite.CountingResolver", "CONCURRENT_REQUESTS": 1}

    def lookups(**options):
        run = project.crawl(
            seeds=server.url("a.test"), settings=settings | {"FORAGER_STORE": None}, **options
        )
        return run.out.split().count("a.test")

    assert lookups() == 1
    assert lookups(prepare=shorten_answers) >= 2
