"""What a pattern has yielded decides its fetches, and nothing finite is cut."""

import re
from datetime import date, timedelta

import pytest

from scrapy_forager.commands.web.server import Reply
from support.sites import page, paths, prose

NOINDEX = '<meta name="robots" content="noindex">'


def test_a_long_archive_of_readings_is_fetched_whole(project, serve):
    days = [date(2020, 1, 1) + timedelta(number) for number in range(600)]
    site = {"/": page("Station", f"/day/{days[0]}")}
    for number, day in enumerate(days):
        later = [f"/day/{other}" for other in days[number + 1 : number + 2]]
        site[f"/day/{day}"] = page(f"Readings for {day}", *later, text=f"Level: {100 + number * 7 % 40} cm")

    run = project.crawl(seeds=serve(site).url("a.test"))

    assert paths(run.items) == sorted(site)


@pytest.mark.parametrize("matters", [range(50, 60), range(5, 60, 6)], ids=["the last ten", "every sixth"])
def test_samples_find_a_parameter_that_matters_on_a_few_pages(project, serve, matters):
    site = {"/": page("Shop", *(f"/product/{number}" for number in range(60)))}
    for number in range(60):
        path, variant = f"/product/{number}", f"/product/{number}?v=2"
        site[path] = page(f"Product {number}", variant)
        site[variant] = page(f"Variant {number}", variant) if number in matters else site[path]

    run = project.crawl(seeds=serve(site).url("a.test"))

    assert [path for path in paths(run.items) if "?" in path] == sorted(f"/product/{n}?v=2" for n in matters)


@pytest.mark.parametrize("gap", [6, 12])
def test_an_event_behind_empty_months_is_found_and_they_stay_out_of_the_feed(project, serve, gap):
    def month(offset):
        year, number = divmod(2025 * 12 + offset, 12)
        return date(year, number + 1, 1)

    def respond(hit):
        if not (match := re.fullmatch(r"/calendar/(20\d\d)/(0[1-9]|1[012])", hit.path)):
            html = {"/": page("Club", "/calendar/2025/01"), "/event/fair": page("Fair")}.get(hit.path)
            return html and Reply(html)
        at = (int(match[1]) - 2025) * 12 + int(match[2]) - 1
        links = [f"/calendar/{month(at + by):%Y/%m}" for by in (-1, 1)] + ["/event/fair"] * (at == gap + 1)
        return Reply(page(f"{month(at):%B %Y}", *links, text="What is on this month"))

    server = serve(respond)
    run = project.crawl(seeds=server.url("a.test"), settings={"LOG_LEVEL": "INFO"})

    assert paths(run.items) == ["/", "/calendar/2025/01", f"/calendar/{month(gap + 1):%Y/%m}", "/event/fair"]
    assert len(server.hits) < 80
    assert re.search(r"guess `trap`: 2, most often like a.test/calendar/#/#. To fetch such", run.log)


def test_the_plain_address_takes_the_place_of_an_equal_page(project, serve):
    site = {"/": page("Home", "/file?id=abc"), "/file?id=abc": page("File", "/file")}
    site["/file"] = site["/file?id=abc"]
    server = serve(site)

    run = project.crawl(seeds=server.url("a.test"))

    feed = [(item["url"].rpartition("/")[2], item["change"]) for item in run.items[1:]]
    assert feed == [("file?id=abc", "new"), ("file", "new"), ("file?id=abc", "gone")]
    assert paths(project.ask("pages")) == ["/", "/file"]
    earlier = project.why(server.url("a.test", "/file?id=abc"))
    assert (earlier["state"], earlier["target"]) == ("duplicate", server.url("a.test", "/file"))
    assert [hit.path for hit in server.hits].count("/file?id=abc") == 1


def test_a_poor_pattern_is_sampled_and_comes_back_when_a_later_sample_is_good(project, serve):
    names = [f"Page{number}" for number in range(60)]
    site = {"/": page("Wiki", *(f"/index.php?title={name}" for name in names))}
    for name in names:
        edit, talk = (f"/index.php?title={name}&action={action}" for action in ("edit", "talk"))
        site[f"/index.php?title={name}"] = page(name, edit, talk)
        site[edit], site[talk] = page(f"Editing {name}", head=NOINDEX), page(f"Talk about {name}")
    server = serve(site)

    first = project.crawl(seeds=server.url("a.test"))

    assert len(first.items) == 1 + 60 + 60
    assert 20 < sum("edit" in hit.path for hit in server.hits) < 45

    site.update({path: page(path, text=prose(path)) for path in site if "edit" in path})
    unfetched = site.keys() - {hit.path for hit in server.hits}
    project.crawl()

    assert unfetched <= set(paths(project.ask("pages")))


def test_a_refresh_withholds_nothing_that_was_visited_before(project, serve):
    site = {"/": page("Home", *(f"/tag/{number}" for number in range(40)))}
    site.update({f"/tag/{number}": page(f"Tag {number}", head=NOINDEX) for number in range(40)})
    server = serve(site)
    project.crawl(seeds=server.url("a.test"))
    visited = {hit.path for hit in server.hits} & site.keys()
    assert visited < site.keys()

    server.hits.clear()
    project.crawl(refresh=1)

    assert visited <= {hit.path for hit in server.hits}


def test_tabs_that_say_nothing_new_are_only_sampled(project, serve):
    names = [f"file{number}.md" for number in range(100)]
    site = {"/": page("Files", *(f"/tree/{name}" for name in names))}
    for name in names:
        site[f"/tree/{name}"] = page(name, f"/log/{name}")
        site[f"/log/{name}"] = page("Log", f"/tree/{name}", text=f"The history of {name}")
    server = serve(site)

    run = project.crawl(seeds=server.url("a.test"))

    assert sum(path.startswith("/tree/") for path in paths(run.items)) == 100
    assert sum(hit.path.startswith("/log/") for hit in server.hits) < 70
