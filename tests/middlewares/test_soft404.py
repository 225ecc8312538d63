from itertools import count

import pytest

from scrapy_forager import store as stores
from scrapy_forager.collection.why import explain
from scrapy_forager.commands.web.server import Reply
from support.polite import OTHER_SCHEDULER, PLAIN
from support.sites import answering, moved, page, prose

AT_ONCE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0, "RETRY_TIMES": 0}
TURNS = count()


def notice(title, text, *links):
    return page(title, "/", *links, text=text)


def unknown(hit):
    """In no language, with the address, a request id and a frame that changes."""
    turn = next(TURNS)
    text = f"Zolo {hit.path} mika pureta sovu. Tanu befo kirima dol. Ref {turn + 4096:06x}1a."
    return notice("Zolo mika", text, f"/?ad={turn % 3}")


def rotating(hit):
    return notice("Oho", f"Tätä osoitetta ei ole täällä. Palaa etusivulle.</p><p>{prose(next(TURNS), 10)}")


def short(name):
    return page(name, "/", text=prose(name, 20))


def article(hit):
    return short(hit.host) if hit.path.startswith(("/article/123/", "/p/abc/", "/about?")) else None


def item(hit):
    number = hit.path.partition("=")[2]
    return short(f"Item {prose(number, 1)}") if number in ("1", "2") else notice("Zolo", "Item not found.")


class Web:
    """Each site is its real pages, the dead addresses on its home page, and its answer to any other."""

    def __init__(self, **sites):
        self.sites = {f"{name}.test": site for name, site in sites.items()}

    def __call__(self, hit):
        real, dead, otherwise = self.sites[hit.host]
        if hit.path == "/robots.txt":
            return None
        pages = {"/": page(hit.host, *real, *dead), **real}
        if hit.path.startswith("/?ad"):
            return Reply("", 404)
        found = pages.get(hit.path) or otherwise
        return answering({hit.path: found})(hit)

    def seeds(self, server):
        return ",".join(map(server.url, self.sites))

    def probes(self, server, host):
        real, dead, _ = self.sites[host]
        linked = ("/", "/robots.txt", *real, *dead)
        paths = [hit.path for hit in server.hits if hit.host == host]
        return [path for path in paths if path not in linked and not path.startswith("/?ad")]


def answers(project, urls):
    store = stores.open_for_reading(str(project.store), "forager")
    try:
        return {name: explain(store, url) for name, url in urls.items()}
    finally:
        store.close()


def own_paths(items, host):
    return {"/" + item["url"].split("/", 3)[3] for item in items if f"//{host}:" in item["url"]}


def test_dead_pages_are_withheld_and_real_ones_kept(project, serve):
    real = {"/long": page("long"), "/closed": short("Closed"), "/news/open": short("Open")}
    dead = ["/missing", "/news/old-story", "/a/b/7.html"]
    web = Web(
        unknown=({**real, "/long": page("unknown")}, dead, unknown),
        rotating=({}, dead, rotating),
        chinese=({}, dead, lambda hit: notice("提示", f"您访问的 {hit.path} 走丢了，请返回首页。")),
        home=({"/long": page("home")}, dead, moved("/")),
        meta=({}, dead, '<meta http-equiv="refresh" content="0;url=/">'),
        error=({}, dead, lambda hit: notice("Zolo", "Mika sovu.") if hit.path == "/zolo" else moved("/zolo")),
        copies=({"/long": page("copies")}, dead, lambda hit: page("copies.test", "/long", *dead)),
        section=(
            {"/guide/": None},
            ["/guide/old"],
            lambda hit: short("Start") if hit.path.startswith("/guide/") else None,
        ),
        ids=(
            {"/item?id=1": None, "/item?id=2": None},
            ["/item?id=3", "/item?id=4"],
            lambda hit: item(hit) if hit.path.startswith("/item?") else None,
        ),
        slugs=(dict.fromkeys(["/article/123/news"]), [], article),
        codes=(dict.fromkeys(["/p/abc/news"]), [], article),
        query=(dict.fromkeys(["/about?ref=menu"]), [], article),
        endless=(dict.fromkeys(["/x", "/y"]), [], lambda hit: short(hit.path)),
        numbered=(
            dict.fromkeys(["/p/1", "/p/5"]),
            [],
            lambda hit: notice(f"Page {hit.path[3:]}", f"This is page {hit.path[3:]} of our series."),
        ),
        named=(
            dict.fromkeys(["/x", "/y"]),
            [],
            lambda hit: notice(hit.path, f"You have come to {hit.path}."),
        ),
        russian=({}, dead, lambda hit: notice("Ой", f"По адресу {hit.path} ничего нет. Начните с главной.")),
        german=({}, dead, lambda hit: notice(f"{hit.path} nicht gefunden", "Bitte nutzen Sie die Suche.")),
        moved=(
            {},
            ["/old/a-1", "/old/b-2"],
            lambda hit: page("new") if hit.path == "/new" else moved("/new", 301),
        ),
        honest=({f"/d{'abcdef'[n]}/p": short(f"Note {'abcdef'[n]}") for n in range(6)}, [], None),
        long=({"/a": page("a"), "/b": page("b")}, [], unknown),
        exempt=(dict.fromkeys(["/missing"]), [], unknown),
    )
    server = serve(web)
    settings = {
        "FORAGER_SITES": {"exempt.test": {"no_guesses": ["soft-404"]}},
        "FORAGER_ORDER": "bfs",
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
    }

    run = project.crawl(seeds=web.seeds(server), settings=settings)

    expected = {host: {"/", *site[0]} for host, site in web.sites.items()} | {"moved.test": {"/", "/new"}}
    assert {host: own_paths(run.items, host) for host in web.sites} == expected
    urls = {(host, path): server.url(host, path) for host, site in web.sites.items() for path in site[1]}
    alive = {key for key, why in answers(project, urls).items() if not why["reason"].startswith("soft-404")}
    # One redirect to a page of its own gives no cause to probe.
    assert alive == {("error.test", "/missing"), ("moved.test", "/old/a-1")}
    probes = {host: len(web.probes(server, host)) for host in web.sites}
    assert (probes["honest.test"], probes["long.test"], probes["exempt.test"]) == (2, 0, 0)
    assert max(probes.values()) <= 4, probes


LATER = {
    "/removed": (notice("Sorry", "This article has been removed."), "gone"),
    "/title-kept": (notice("/title-kept", "Dieser Beitrag wurde entfernt."), "gone"),
    "/any-language": (notice("Zolo", "Mika pureta sovu tanu befo."), "gone"),
    "/members": (notice("Konto", prose("m", 50) + '<form><input type="password"></form>'), "gone"),
    "/to-home": (moved("/"), "gone"),
    "/to-login": (moved("/login?next=/to-login"), "gone"),
    "/shortened": (page("/shortened", text=prose("/shortened")[:90]), "changed"),
    "/summary": (page("/summary", text=prose("other", 20)), "changed"),
    "/rewritten": (page("Another name"), "changed"),
}


OUTAGES = {
    "worded": lambda hit: notice("Maintenance", "We will be back soon."),
    "unknown": unknown,
    "missing": lambda hit: notice("Error", "Page not found."),
    "redirect": lambda hit: unknown(hit) if hit.path == "/" else moved("/"),
    "gate": lambda hit: unknown(hit) if hit.path == "/login" else moved("/login"),
}


def test_a_notice_in_place_of_a_stored_page_is_its_end_unless_the_whole_site_shows_it(project, serve):
    pages = {path: page(path) for path in LATER} | {"/": page("home", *LATER)}
    paths, down = [f"/story-{name}" for name in "abc"], False

    def answer(hit):
        if hit.host == "a.test" or hit.path == "/robots.txt":
            return answering(pages)(hit)
        site = {path: page(hit.host + path, "/", *paths) for path in ("/", *paths)}
        return answering({hit.path: OUTAGES[hit.host[:-5]]} if down else site)(hit)

    server = serve(answer)
    first = project.crawl(
        seeds=",".join(server.url(f"{name}.test") for name in ("a", *OUTAGES)), settings=AT_ONCE
    )
    pages |= {path: later for path, (later, _) in LATER.items()}
    pages["/login?next=/to-login"] = notice("Account", "Please sign in to continue.")
    down = True

    second = project.crawl(settings=AT_ONCE)

    changes = {item["url"]: item["change"] for item in second.items}
    changes.pop(server.url("gate.test", "/login"), None)
    assert changes == {server.url("a.test", path): change for path, (_, change) in LATER.items()}
    elsewhere = {item["url"]: item["url"] for item in first.items if "//a.test" not in item["url"]}
    assert [why["state"] for why in answers(project, elsewhere).values()] == ["stored"] * 4 * len(OUTAGES)
    third = project.crawl(seeds=server.url("a.test", "/any-language"), settings=AT_ONCE)
    assert own_paths(third.items, "a.test") == set()
    assert answers(project, {"home": server.url("a.test")})["home"]["state"] == "stored"


def test_probes_obey_robots_and_are_remembered(project, serve):
    links = ["/missing"]
    rules = Reply("User-agent: *\nAllow: /$\nAllow: /missing\nDisallow: /\n")

    def answer(hit):
        if hit.path == "/robots.txt":
            return rules if hit.host == "closed.test" else None
        return Reply(page(hit.host, *links) if hit.path == "/" else notice("Oops", "Page not found."))

    server = serve(answer)
    project.crawl(seeds=f"{server.url('a.test')},{server.url('closed.test')}", settings=AT_ONCE)
    links.append("/later")
    second = project.crawl(settings=AT_ONCE)

    assert {hit.path for hit in server.hits if hit.host == "closed.test"} == {"/robots.txt", "/", "/missing"}
    assert sum(hit.path not in ("/robots.txt", "/", *links) for hit in server.hits) == 1
    assert (second.items, second.stats["forager/dead/soft-404"]) == ([], 1)


@pytest.mark.parametrize("acts", [False, True])
def test_other_spiders_are_only_advised_until_they_ask(project, serve, acts):
    web = Web(a=({}, ["/missing"], notice("Page not found", "Sorry.")))
    server = serve(web)
    settings = PLAIN | ({"FORAGER_GUESSES": ["soft-404"]} | OTHER_SCHEDULER if acts else {})

    run = project.crawl("plain", seeds=web.seeds(server), settings=settings)

    assert ({"url": server.url("a.test", "/missing")} in run.items) is not acts
    assert len(web.probes(server, "a.test")) == acts
    assert ("add 'soft-404' to FORAGER_GUESSES" in run.log) is not acts
