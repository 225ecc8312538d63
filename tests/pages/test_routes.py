import pytest

from scrapy_forager.pages.acts import act_in_address
from scrapy_forager.pages.aliases import join, split, without_tracking
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.forms.reader import read_forms
from scrapy_forager.pages.headers import location_in
from scrapy_forager.pages.patterns import pattern_of, repeats_in
from scrapy_forager.pages.urls import Resolver, resolve, url_key
from scrapy_forager.policies.duplicates.displacing import is_plainer
from scrapy_forager.policies.junk.soft404 import addresses
from scrapy_forager.policies.scope.rules import LinkRules, Scope
from scrapy_forager.policies.scope.seeds import as_url

SITE = "http://a.test"

REFERENCES = {
    "a route": ("#/b", "/app/?v=1#/b"),
    "a hashbang": ("#!b", "/app/?v=1#!b"),
    "another document's": ("../x#!/b?c=1", "/x#!/b?c=1"),
    "a section within it": ("#/b#install", "/app/?v=1#/b"),
    "it is escaped as UTF-8": ("#/é b?q=é", "/app/?v=1#/%C3%A9%20b?q=%C3%A9"),
    "a relative link inherits none": ("x", "/app/x"),
    **{
        f"{empty!r} is the document": (empty, "/app/?v=1")
        for empty in ("", "#top", "#/", "#!", "#!/", "#/#a")
    },
}


@pytest.mark.parametrize(("href", "expected"), REFERENCES.values(), ids=REFERENCES)
def test_a_link_on_a_routed_page(href, expected):
    base = f"{SITE}/app/?v=1#/a/deep"
    assert Resolver(base, "utf-8").resolve(href) == resolve(href, base) == SITE + expected


KEYS = {
    "two routes": ("/#/a", "/#/b", False),
    "a route and its document": ("/#/a", "/", False),
    "a route and a path": ("/#/a", "/a", False),
    "whose parameter it is": ("/?x=1#/a", "/#/a?x=1", False),
    "each query is sorted by itself": ("/?z=1&y=2#/a?c=1&b=2", "/?y=2&z=1#/a?b=2&c=1", True),
    "an empty query": ("/#/?&", "/", True),
}


@pytest.mark.parametrize(("one", "other", "same"), KEYS.values(), ids=KEYS)
def test_keys(one, other, same):
    assert (url_key(SITE + one) == url_key(SITE + other)) == same


HEADING = "<h2 id=use></h2><h2 id=été></h2>"
SECTIONS = {
    "of this route": ("/#/guide", HEADING, "#/guide?id=use", False, "/#/guide"),
    "with an escaped name": ("/#/guide", HEADING, "#/guide?id=%C3%A9t%C3%A9", False, "/#/guide"),
    "of the document": ("/", HEADING, "#/?id=use", False, "/"),
    "from another section": ("/#/guide?id=été", HEADING, "#/guide?id=use", False, "/#/guide"),
    "in history mode": ("/guide", HEADING, "/guide?id=use", True, "/guide"),
    "a server's query": ("/guide", HEADING, "/guide?id=use", False, "/guide?id=use"),
    "of another route": ("/#/guide", HEADING, "#/api?id=use", False, "/#/api?id=use"),
    "no such heading": ("/#/item", HEADING, "#/item?id=hat", False, "/#/item?id=hat"),
    "a menu item": ("/#/item", "<li id=hat>", "#/item?id=hat", False, "/#/item?id=hat"),
    "a record's number": ("/#/item", "<h2 id=3>", "#/item?id=3", False, "/#/item?id=3"),
}


@pytest.mark.parametrize(("url", "markup", "href", "rendered", "expected"), SECTIONS.values(), ids=SECTIONS)
def test_a_section_in_the_query(url, markup, href, rendered, expected):
    page = Page(f'{markup}<a href="{href}">x</a>', SITE + url, rendered=rendered)
    assert list(page.links) == [SITE + expected]


def test_parameters_are_those_of_the_route():
    url = f"{SITE}/?v=1&utm_source=x#/a?id=b&gclid=1"
    assert without_tracking(url) == f"{SITE}/?v=1#/a?id=b"
    assert join(*split(url), without=["id"]) == f"{SITE}/?v=1#/a"


def test_a_route_is_shaped_like_a_path():
    routed, plain = pattern_of(f"{SITE}/#/news/12?page=2"), pattern_of(f"{SITE}/news/12?page=2")
    assert routed.name == f"routes of {plain.name}"
    assert routed.shape != plain.shape
    assert not pattern_of(f"{SITE}/#/guide/use").is_paged
    assert repeats_in(f"{SITE}/?v=1#/go/go/go").exact == 3


SCOPES = {
    "a document brings its routes": ("/docs", "/docs#/a", True),
    "a route brings those below": ("/docs/#/guide", "/docs/#/guide/a?b=1", True),
    "and its document": ("/docs/#/guide", "/docs/", True),
    "but no other route": ("/docs/#/guide", "/docs/#/guides", False),
    "and no other document": ("/docs/#/guide", "/docs/guide/a", False),
    "a route is no path": ("/docs/", "/#/docs/a", False),
    "a route is no file": ("/", "/#/logo.png", True),
    "a file with a route is one": ("/", "/logo.png#/a", False),
}


@pytest.mark.parametrize(("seed", "url", "followed"), SCOPES.values(), ids=SCOPES)
def test_prefix_and_file_type(seed, url, followed):
    rules = LinkRules([], [], 0)
    rules.scopes.add(as_url(SITE + seed), Scope.PREFIX)
    assert (rules.refusal(SITE + url) is None) == followed


@pytest.mark.parametrize(("url", "acts"), [("/#/logout", True), ("/logout#/a", True), ("/#/guide", False)])
def test_acts(url, acts):
    assert bool(act_in_address(SITE + url)) == acts


def test_a_link_to_a_route_may_act_by_its_words():
    assert list(Page('<a href="#/bye">Log out</a>', f"{SITE}/").acts) == [f"{SITE}/#/bye"]


@pytest.mark.parametrize(("plain", "other"), [("/", "/#/home"), ("/#/a", "/?v=1#/a"), ("/#/a", "/#/a?id=b")])
def test_the_plainer_address(plain, other):
    assert is_plainer(SITE + plain, SITE + other)
    assert not is_plainer(SITE + other, SITE + plain)


def test_a_redirect_carries_the_route_on():
    assert location_in(b"/docs/", f"{SITE}/docs#/a") == f"{SITE}/docs/#/a"


@pytest.mark.parametrize("root", ["/app?v=1#/", "/#!/"])
def test_a_route_is_made_up_beside_a_route(root):
    url, word = f"{SITE}{root}guide/use", addresses.top_sibling(f"{SITE}/").rpartition("/")[2]
    assert addresses.sibling_of(url).url == f"{SITE}{root}guide/{word}"
    assert addresses.top_sibling(url) == f"{SITE}{root}{word}"
    assert addresses.without_id(f"{url}?id=3").url == f"{url}?{word}"
    assert not addresses.is_home(url)


FORMS = {
    "its action is a route": ("/", "#/find", False),
    "it has none, on a route": ("/#/a", "", False),
    "it names a program, on a route": ("/#/a", "/find", True),
}


@pytest.mark.parametrize(("url", "action", "is_sent"), FORMS.values(), ids=FORMS)
def test_a_form_that_scripts_answer_is_not_sent(url, action, is_sent):
    markup = f'<form role=search action="{action}"><input type=search name=q><button>Search</button></form>'
    [form] = read_forms(Page(markup, SITE + url))
    assert (form.exclusion is None) == is_sent
