"""A site's template, through whole crawls."""

import pytest

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.policies.template.learning import FEWEST_PAGES
from support.sites import answering, paths, prose

NOTICE = "Diese Webseite verwendet Cookies, um Ihnen das bestmögliche Erlebnis zu bieten. " + prose(
    "notice", 60
)
ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}


def framed(title, content, *links, head=""):
    menu = "".join(f"<a href={link}>weiter</a>" for link in links)
    return (
        f"<meta charset=utf-8><title>{title}</title>{head}<nav>{menu}</nav>"
        f"<div class=inhalt>{content}<div class=hinweis>{NOTICE}</div></div>"
    )


def story(name, *links, head=""):
    return framed(f"Story {name}", f"<h1>Story {name}</h1><p>{prose(name, 100)}</p>", *links, head=head)


def site_with(late):
    """Thirty stories, the last of which leads to the `late` pages."""
    site = {f"/s{n}": story(n) for n in range(30)}
    return site | {
        "/": story("home", *site),
        "/s29": story(29, "/more"),
        "/more": story("more", *late),
        **late,
    }


def with_notice(items):
    return paths(item for item in items if NOTICE in item["text"])


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_a_template_is_learned_at_once_is_kept_and_yields_no_change(project, serve, store, request):
    settings = (
        ALWAYS_DUE | {"FORAGER_STORE": request.getfixturevalue("redis_url")}
        if store == "redis"
        else ALWAYS_DUE
    )
    site = site_with({"/shell": framed("App", "<div id=app></div><script src=/app.js></script>")})
    server = serve(site)
    first = project.crawl(seeds=server.url("a.test"), settings=settings)

    assert paths(first.items) == sorted(site.keys() - {"/shell"})
    assert FEWEST_PAGES <= len(with_notice(first.items)) <= 16
    assert first.stats["forager/skipped/thin"] == 1

    site["/new"] = story("new")
    second = project.crawl(seeds=server.url("a.test", "/new"), settings=settings)

    assert (paths(second.items), with_notice(second.items)) == (["/new"], [])


def test_copies_and_dead_pages_are_known_whether_or_not_they_were_cut(project, serve):
    late = {"/copy": story("home"), "/alias": story("home", head="<link rel=canonical href=/>")}
    site = site_with(late | {"/lost": None})
    pages, missing = answering(site), framed("Hoppla", "<h1>Hoppla</h1><p>Hier gibt es leider nichts.</p>")
    server = serve(lambda hit: pages(hit) or (None if "." in hit.path else Reply(missing)))
    project.crawl(seeds=server.url("a.test"))

    states = [project.why(server.url("a.test", path))["state"] for path in ("/copy", "/alias", "/lost")]
    assert states == ["duplicate", "redirect", "dead"]


def test_turning_the_guess_off_keeps_the_furniture_and_yields_no_change(project, serve):
    server = serve(site := site_with({}))
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    site["/new"] = story("new")
    off = ALWAYS_DUE | {"FORAGER_SITES": {"a.test": {"no_guesses": ["template"]}}}
    run = project.crawl(seeds=server.url("a.test", "/new"), settings=off)

    assert paths(run.items) == with_notice(run.items) == ["/new"]
