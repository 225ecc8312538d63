import re
from collections import Counter
from contextlib import suppress
from itertools import count
from string import ascii_lowercase
from urllib.parse import parse_qs, urlsplit

from scrapy_forager.commands.web.server import Reply
from support.crawls import ADDON
from support.hostile import HostileWeb
from support.ordinary import ORDINARY
from support.sites import moved, page, paths, prose

tokens = (f"{number * 7919:08x}" for number in count(1))


def parameter(hit, name, default=""):
    return parse_qs(urlsplit(hit.path).query).get(name, [default])[0]


def calendar(hit):
    year = int(parameter(hit, "y", "2026"))
    return page(f"Calendar {year}", f"/calendar?y={year + 1}", text=f"Nothing is planned for {year}.")


def listing(hit):
    """Sixty pages of bare links, to items that differ only in a name and a price."""
    if item := parameter(hit, "id"):
        return page(f"Widget {item}", text=f"Price: {int(item) * 3.17:.2f} euros")
    at = int(parameter(hit, "page", "0"))
    items = [f"/index.php?id={2 * at + offset}" for offset in (1, 2)]
    return page("Widgets", *items, *[f"/index.php?page={at + 1}"] * (at < 59), text="All our widgets")


def facets(hit):
    path = hit.path if "?" in hit.path else "/shop?"
    more = [f"{path}&{name}={value}" for name in "abcdefg" for value in "xyz" if f"{name}=" not in path]
    return page("Shop", *more, text="Choose among our goods")


def tracked(hit):
    if hit.path == "/":
        return page("Home", "/a?utm_source=x")
    return page("A", head='<link rel=canonical href="/a">')


SITES = {
    "session.test": lambda hit: page("Only", f"/;jsessionid={next(tokens)}", f"/?PHPSESSID={next(tokens)}"),
    "tracked.test": tracked,
    "growing.test": lambda hit: page("Grow", hit.path + ("&q=1" if "?" in hit.path else "?q=1")),
    "nested.test": lambda hit: page("Nested", "help/"),
    "calendar.test": calendar,
    "listing.test": listing,
    "facets.test": facets,
    "chain.test": lambda hit: page(hit.path, *[f"/{int(hit.path[1:] or 0) + 1}"] * (hit.path != "/60")),
    "subdomains.test": lambda hit: page(
        "Parked",
        *(f"http://s{next(tokens)}.subdomains.test:{hit.headers['Host'].split(':')[1]}/" for _ in "ab"),
    ),
    "empty.test": lambda hit: {
        "/": page("Start", "/shell"),
        "/shell": '<div id=app></div><script src="/app.js"></script><a href="/behind"></a>',
        "/behind": page("Behind"),
    }.get(hit.path),
}


def answer(hit):
    reply = None if hit.path == "/robots.txt" else SITES[".".join(hit.host.split(".")[-2:])](hit)
    return reply and Reply(reply)


def fetches_by_site(server):
    return Counter(hit.host.split(".")[-2] for hit in server.hits if hit.path != "/robots.txt")


def test_traps_end_and_honest_look_alikes_are_crawled_whole(project, serve):
    server = serve(answer)
    run = project.crawl(seeds=",".join(map(server.url, SITES)))

    fetches = fetches_by_site(server)
    kept = {site: paths(item for item in run.items if site in item["url"]) for site in SITES}
    assert (kept["session.test"], fetches["session"]) == (["/"], 1)
    assert kept["tracked.test"] == ["/", "/a"]
    assert fetches["growing"] <= 6
    assert fetches["nested"] <= 6
    assert fetches["calendar"] <= 32
    assert fetches["facets"] <= 100
    assert fetches["subdomains"] <= 24 + 32 + 8  # those that prove it, those under way, and one trial
    assert sum("id=" in path for path in kept["listing.test"]) == 120
    assert len(kept["chain.test"]) == 61
    assert kept["empty.test"] == ["/", "/behind"]

    years = [int(parameter(hit, "y", 0)) for hit in server.hits if hit.host == "calendar.test"]
    last_year = max(year for year in years if year < 9999)  # a probe asks for a far later one
    stopped = project.why(server.url("calendar.test", f"/calendar?y={last_year + 1}"))
    assert stopped["state"] == "skipped"
    assert stopped["reason"].startswith("trap: a run of pages like calendar.test/calendar?y=#")
    assert "only scripts fill" in project.why(server.url("empty.test", "/shell"))["reason"]
    assert project.why(server.url("session.test", "/;jsessionid=1"))["state"] == "stored"
    assert run.stats["forager/skipped/trap"] >= 5

    # The other sites' robots.txt and samples take over half of these pages.
    lifted = {"FORAGER_SITES": {"calendar.test": {"no_guesses": "trap"}}, "CLOSESPIDER_PAGECOUNT": 30}
    project.crawl(settings=lifted)
    assert fetches_by_site(server)["calendar"] >= fetches["calendar"] + 10
    assert 0 < fetches_by_site(server)["facets"] - fetches["facets"] <= 8  # its samples


def bare(name, *links):
    return page(name, *links, text="Choose among our goods")


def categories(hit):
    """Two levels without a word of their own, and the same subcategories in each."""
    steps = hit.path.strip("/").split("/")
    if len(steps) == 4:
        return page(hit.path)
    names = [["men", "women", "boys", "girls"], ["shoes", "hats", "coats", "belts"], ["item"]]
    below = [f"{name}/" for name in names[len(steps) - 1]] if steps[0] else ["/c/"]
    return bare(steps[-1], *below)


def filtered(hit):
    """The plain listing shows no goods, so the filters are the only way to them."""
    if hit.path.startswith("/goods/"):
        return page(hit.path)
    path, brand = hit.path if "?" in hit.path else "/shop?", parameter(hit, "brand")
    choices = [f"{path}&brand=b{letter}" for letter in ascii_lowercase] * (not brand)
    choices += [f"{path}&sort={by}" for by in ("up", "down", "new")] * ("sort" not in path)
    return bare("Shop", *choices, *[f"/goods/{brand}"] * bool(brand))


def gallery(hit):
    if hit.path == "/":
        return page("Album", *(f"/photo/{number}" for number in range(40)))
    number = int(hit.path.rpartition("/")[2])
    return page(f"Photo {number}", f"/photo/{(number + 1) % 40}", text="A picture from our album")


def seasons(hit):
    """An event in every seventh year, for a while."""
    if hit.path.startswith("/event/"):
        return page(hit.path)
    year = int(parameter(hit, "y", "2000"))
    return bare(f"Year {year}", f"/?y={year + 1}", *[f"/event/{year}"] * (year % 7 == 0 and year < 2030))


def counted(hit):
    number = int(parameter(hit, "n", "0"))
    return page("Guests", f"/?n={number + 1}", text=f"You are visitor {5000 + 7 * number}.")


def strips(hit):
    number = int(hit.path[1:] or 0)
    picture = f'<img src="/{number}.png">'
    return page(f"Strip {number}", *[f"/{number + 1}"] * (number < 24), text=picture)


def tides(hit):
    day = int(hit.path[1:] or 0)
    times = f"High water at 6:{day:02} and 18:{day + 25}"
    return page(f"Day {day}", *[f"/{day + 1}"] * (day < 24), text=times)


def directory(hit):
    """Its pages list nothing that the crawl will fetch."""
    number = int(hit.path[1:] or 0)
    name = ascii_lowercase[number] * 3
    return bare("Links", *[f"/{number + 1}"] * (number < 24), f"http://{name}.test/")


def papers(hit):
    number = int(hit.path[1:] or 0)
    return bare("Papers", *[f"/{number + 1}"] * (number < 24), f"/{ascii_lowercase[number] * 3}.pdf")


def pauses(hit):
    """Each pause is longer than the one before."""
    if hit.path.startswith("/event/"):
        return page(f"Pauses {hit.path}")
    year = int(parameter(hit, "y", "2000"))
    return bare(f"Year {year}", f"/?y={year + 1}", *[f"/event/{year}"] * (year in (2001, 2009, 2026)))


def translated(hit):
    if hit.path == "/":
        return page("Manual", *(f"/doc/{number}" for number in range(20)))
    path = urlsplit(hit.path).path
    return page(hit.path if hit.path == "/doc/14?hl=de" else path, f"{path}?hl=de")


def agenda(hit):
    year, month = divmod(int(parameter(hit, "m", "24300")), 12)
    name = ("février", "août", "décembre")[month % 3]
    return page(f"{name} {year}", f"/?m={year * 12 + month + 1}", text="Aucun événement.")


def test_real_pages_that_look_like_junk_are_found(project, serve):
    """They lie behind barren pages, or have no prose. A counter or a date in any language is no content."""
    kinds = (categories, filtered, gallery, seasons, counted, strips, tides, directory, papers, pauses)
    sites = {f"{site.__name__}.test": site for site in (*kinds, translated, agenda)}

    def respond(hit):
        with suppress(ValueError, IndexError):  # probes
            return None if hit.path == "/robots.txt" else Reply(sites[hit.host](hit))

    server = serve(respond)
    run = project.crawl(seeds=",".join(map(server.url, sites)))

    kept = paths(item for item in run.items if "pauses" not in item["url"])
    found = {part: sum(part in path for path in kept) for part in ("/item/", "/goods/", "/photo/", "/event/")}
    assert found == {"/item/": 16, "/goods/": 26, "/photo/": 40, "/event/": 4}
    reached = {hit.host for hit in server.hits if hit.path == "/24"}
    assert reached == {"strips.test", "tides.test", "directory.test", "papers.test"}
    assert {"/event/2026", "/doc/14?hl=de"} <= set(paths(run.items))
    assert 1000 <= fetches_by_site(server)["counted"] < 1020
    assert fetches_by_site(server)["agenda"] < 32


def test_mirrors_end_although_they_answer_first_and_a_look_alike_is_crawled_whole(project, serve):
    def respond(hit):
        if not (match := re.fullmatch(r"/(?:story/(\d\d?))?", hit.path)):
            return None
        number, site = int(match[1] or 0), hit.host.split(".")[-2]
        other = f"m{next(tokens)}.mirrored" if site == "mirrored" else "de.translated"
        links = [f"/story/{child}" for child in (2 * number + 1, 2 * number + 2) if child <= 30]
        links.append(f"http://{other}.test:{hit.headers['Host'].split(':')[1]}/")
        name = f"{site} {number}" + " de" * (hit.host.startswith("de.") and number % 3 > 0)
        return Reply(page(name, *links), delay=0.1 * (hit.host == f"{site}.test"))

    server = serve(respond)
    run = project.crawl(seeds=",".join(map(server.url, ["mirrored.test", "translated.test"])))

    kept = Counter(item["title"].split()[0] for item in run.items)
    assert kept == {"mirrored": 31, "translated": 31 + 20}
    assert fetches_by_site(server)["mirrored"] < 31 + 60


def test_a_small_hostile_web_ends_and_keeps_its_real_pages(project, serve):
    kinds = ["Calendar", "Facets", "PathFacets", "Mirrors", "NestedReturns", "FreshTokens", "LateParameter"]
    web = HostileWeb(
        seed=1, size=1000, only=[*kinds, "BranchingSegments", "DailyTables", "JapaneseSoft404", "DeadToError"]
    )
    server = serve(web.answer)

    run = project.crawl(seeds=",".join(map(server.url, web.seeds)), settings={"CLOSESPIDER_PAGECOUNT": 600})

    truths = [web.truth_of_url(item["url"]) for item in run.items]
    assert run.stats["finish_reason"] == "finished"
    assert {truth.page for truth in truths} - {None} == web.real.keys()
    assert [truth.kind for truth in truths if truth.kind.startswith("dead")] == []
    # A trap costs about as much in a small web as in a large one.
    wasted = Counter(kind for kind, _ in web.wasted(server.hits))
    assert max(wasted.values()) < 45, wasted


def stories(matters_from):
    """Each story is linked under six values of `from`, which from some story on picks another text."""

    def story(hit):
        if hit.path in ("/", "/robots.txt"):
            return Reply(page("Home", "/story/0")) if hit.path == "/" else None
        number, source = int(urlsplit(hit.path).path.split("/")[2]), parameter(hit, "from")
        links = [f"/story/{number + 1}?from={place}" for place in "abcdef"] * (number < 59)
        return Reply(
            page(f"Story {number}", *links, text=prose(f"{number} {source * (number >= matters_from)}"))
        )

    return story


def test_an_idle_parameter_is_learned(project, serve):
    server = serve(stories(matters_from=60))
    run = project.crawl(seeds=server.url("a.test"))

    assert len(run.items) == 61
    assert len(server.hits) < 110  # of 356
    answers = [project.why(server.url("a.test", f"/story/50?from={place}")) for place in "def"]
    alias = next(answer for answer in answers if answer["reason"].startswith("alias"))
    assert (alias["state"], urlsplit(alias["target"]).path) == ("duplicate", "/story/50")


def test_a_rule_is_withdrawn_when_its_parameter_turns_out_to_matter(project, serve):
    server = serve(stories(matters_from=30))
    run = project.crawl(seeds=server.url("a.test"))

    assert run.stats["forager/duplicate/alias"] > 50
    assert len(run.items) == 1 + 30 + 30 * 6


def test_a_page_whose_original_moves_or_dies_takes_its_place(project, serve):
    site = {"/": page("home", "/old", "/dying"), "/old": page("moving"), "/dying": page("dying")}
    server = serve(site)
    always_due = {"FORAGER_REVISIT_MAX": 0.001}
    project.crawl(seeds=server.url("a.test"), settings=always_due)
    site.update({"/": page("home", "/new", "/copy"), "/new": page("moving"), "/copy": page("dying")})
    site.update({"/old": Reply("", 301, moved("/new").headers, 0.5), "/dying": Reply("", 404, delay=0.5)})

    project.crawl(settings=always_due)

    assert paths(project.ask("pages")) == ["/", "/copy", "/new"]


def test_other_spiders_are_told_and_then_spared(new_project, serve):
    server = serve(answer)
    seeds = ",".join(map(server.url, ["calendar.test", "session.test", "empty.test"]))
    settings = ADDON | ORDINARY | {"LOG_LEVEL": "INFO"}

    told = new_project(settings).crawl("ordinary", seeds=seeds)
    assert len(told.items) >= 150
    assert "/shell" in paths(told.items)
    for guess in ("trap", "alias", "thin"):
        assert f"add '{guess}' to FORAGER_GUESSES" in told.log

    spared = new_project(settings | {"FORAGER_GUESSES": "all"}).crawl("ordinary", seeds=seeds)
    assert len(spared.items) < 40
    assert "/shell" not in paths(spared.items)
