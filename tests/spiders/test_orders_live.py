"""Orders in real crawls, read from the server's log."""

from scrapy_forager.commands.web.server import Reply
from support.crawls import ADDON
from support.ordered import ORDERED
from support.ordinary import ORDINARY
from support.sites import fetched, page

ONE_AT_A_TIME = {"CONCURRENT_REQUESTS": 1}


def flat(*links):
    return {"/": page("home", *links), **{link: page(link) for link in links}}


def test_a_users_order_takes_over_a_queue(project, serve):
    links = [f"/{'x' * length}" for length in range(1, 13)]
    server = serve(flat(*links))
    brief = ONE_AT_A_TIME | {"FORAGER_ORDER": "bfs", "CLOSESPIDER_PAGECOUNT": 4}
    project.crawl(seeds=server.url("a.test"), settings=brief)
    before = fetched(server)
    assert before == ["/", *links][: len(before)]

    project.crawl(settings=ONE_AT_A_TIME | {"FORAGER_ORDER": "support.ordered.Longest"})
    after = fetched(server)[len(before) :]
    assert len(after) > 5
    assert after == links[::-1][: len(after)]


def test_shares_from_a_file(project, serve):
    server = serve(flat("/none", "/few", "/most", "/many"))
    counts = {"/few": 3, "/most": 9000, "/many": 40}
    rows = [f"{server.url('a.test', path)},{count}\n" for path, count in counts.items()]
    (project.directory / "shares.csv").write_text("".join(["url,count\n", *rows]))
    project.crawl(seeds=server.url("a.test"), settings=ONE_AT_A_TIME | {"FORAGER_SHARES": "shares.csv"})
    assert fetched(server) == ["/", "/most", "/many", "/few", "/none"]


def test_shares_from_meta(new_project, serve):
    server = serve(flat("/0", "/3", "/9000", "/40"))
    project = new_project(ADDON | ORDERED | ONE_AT_A_TIME | {"FORAGER_ORDER": "shares"})
    project.crawl("sharer", seeds=server.url("a.test"))
    assert fetched(server) == ["/", "/9000", "/40", "/3", "/0"]


def test_the_last_runs_ranks_lead(new_project, serve):
    """Nothing on the home page tells that the others all link to its last link."""
    plain, late = [f"/{number}" for number in range(8)], [f"/late/{number}" for number in range(8)]
    site = flat(*plain, "/hub") | {plain[-1]: page("index", *late)}
    server = serve(site | {path: page(path, "/hub") for path in late})
    project = new_project(ADDON | ORDINARY | ONE_AT_A_TIME)
    project.crawl("ordinary", seeds=server.url("a.test"))
    first = fetched(server)
    project.crawl("ordinary", seeds=server.url("a.test"))
    assert first.index("/hub") > len(plain)
    assert fetched(server)[len(first) :][:2] == ["/", "/hub"]


HONEST = [f"site{number}.test" for number in range(6)]


def web_with_a_farm(hit):
    """Honest sites of 30 pages, and an endless farm on subdomains that keeps all rank to itself."""
    if hit.path == "/robots.txt":
        return None
    port, number = hit.headers["Host"].rpartition(":")[2], int(hit.path[1:] or 0)
    if hit.host == "directory.test":
        links = [(host, 0) for host in ["farm.test", *HONEST]]
    elif hit.host in HONEST:
        links = [(hit.host, to) for to in range(30)]
    else:
        crop = range(3 * number + 1, 3 * number + 4)
        links = [("farm.test", 0), *((f"s{to % 5}.farm.test", to) for to in crop)]
    return Reply(page(hit.host + hit.path, *(f"http://{host}:{port}/{to}" for host, to in links)))


def test_a_link_farm_does_not_lift_its_site(new_project, serve):
    def farmed(order):
        server = serve(web_with_a_farm)
        settings = ONE_AT_A_TIME | {"FORAGER_ORDER": order, "CLOSESPIDER_PAGECOUNT": 170}
        new_project().crawl(seeds=server.url("directory.test"), scope="any", settings=settings)
        hosts = [hit.host for hit in server.hits if hit.path != "/robots.txt"]
        return sum(host.endswith("farm.test") for host in hosts) / len(hosts)

    assert farmed("blend") < 1 / 3 < 2 / 3 < farmed("pagerank")
