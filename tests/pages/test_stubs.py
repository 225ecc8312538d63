import pytest

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.stubs import only_leads_to

CASES = {
    "nothing": ("<title>Shop</title>", True),
    "a notice": ("<h1>Moved</h1><p>This page has moved. Please update your bookmarks.</p>", True),
    "a countdown": ("<p>You will be redirected in 5 seconds.</p>", True),
    "a notice in the site's frame": ('<nav><a href="/c">Shop</a></nav><main>Redirecting</main>', True),
    "a link to the target, in any language": ('<p>Jatka <a href="/b">tästä</a>.</p>', True),
    "the target spelled out": ("<p>Uusi osoite: http://site.test/b</p>", True),
    "one word that trails off": ("<p>Odota…</p>", True),
    "a name and a price": ("<h1>Kettle</h1><p>12 EUR</p>", False),
    "a name with a word of leaving": ("<h1>Front loading washer</h1>", False),
    "one word": ("ready", False),
    "a fact before the notice": ("<p>Order 17 is confirmed. You will be redirected.</p>", False),
    "a fact beside a link to the target": ('<p>Kettle, 12 EUR</p><p><a href="/b">Home</a></p>', False),
    "links to other pages": ('<nav><a href="/1">1</a><a href="/2">2</a></nav>', False),
    "a picture": ('<img src="/cat.jpg">', False),
    "a form": ('<form><input type="hidden" name="token" value="1"></form>', False),
    "data for scripts": ('<p>Loading</p><script type="application/ld+json">{"price": 12}</script>', False),
    "an article about redirects": (f"<p>{'A redirect sends the reader on. ' * 20}</p>", False),
}


@pytest.mark.parametrize(("markup", "expected"), CASES.values(), ids=CASES)
def test_only_leads_to(markup, expected):
    assert only_leads_to(Page(markup, "http://site.test/a"), "http://site.test/b#top") == expected
