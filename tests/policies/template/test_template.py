"""Pages go through `parse` and the site's template learns from them, as in a crawl."""

import json

import pytest

from scrapy_forager.crawling.parse import parse
from scrapy_forager.model.reasons import Code
from scrapy_forager.pages.media import HTML
from scrapy_forager.pages.parsed import ParseJob, Version
from scrapy_forager.pages.urls import key_of
from scrapy_forager.policies.template.learning import FEWEST_PAGES, SAMPLED, SiteTemplate
from support.sites import prose

NOTICE = "Diese Webseite verwendet Cookies, um Ihnen das bestmögliche Erlebnis zu bieten. Mehr dazu hier."
BOX = f"<div class=hinweis>{NOTICE}</div>"
DESCRIPTION = prose("description", 160)


def article(name, extra="", *, title=None, text=None):
    title, text = title or f"On {prose(f'title {name}', 3)}", text or prose(name, 80)
    return f"<title>{title}</title><main><h1>{title}</h1><p>{text}</p>{extra}</main>"


class Site:
    def __init__(self, extra=None, pages=20):
        self.learned, self.stored = SiteTemplate(), {}
        for n in range(pages if extra else 0):
            self.visit(n, article(n, extra(n) if callable(extra) else extra))

    def visit(self, name, html):
        key = key_of(str(name).encode())
        job = ParseJob(
            f"http://a.test/{name}",
            html.encode(),
            HTML,
            to_store=True,
            previous=self.stored.get(name),
            template=self.learned.template,
            wants_sample=self.learned.wants(key),
        )
        page = parse(job)
        if self.learned.learn(key, page.cut):
            self.learned = SiteTemplate(json.loads(json.dumps(self.learned.saved())))
        self.stored[name] = Version(page.title, page.text, page.cut.marks)
        return page

    def changed(self, extra, names=range(20)):
        return [n for n in names if self.visit(n, article(n, extra)).changed]


FURNITURE = {
    "a German cookie notice": BOX,
    "a short line in a place of its own": "<div class=origin>Aus Acme Wiki</div>",
    "Japanese": "<div class=x>この記事が役に立ったら友達に教えてください</div>",
    "a sentence among the paragraphs": f"<p>{NOTICE}</p>",
    "a box with its heading": f"<div class=x><h3>Bleiben Sie dran</h3><p>{NOTICE}</p></div>",
    "a lone cell that lays out the page": f"<table><tr><td>{NOTICE}</table>",
}


@pytest.mark.parametrize("extra", FURNITURE.values(), ids=FURNITURE)
def test_what_every_page_repeats_is_cut_from_the_ninth_on(extra):
    site, bare = Site(extra, FEWEST_PAGES), Site().visit("new", article("new"))
    page = site.visit("new", article("new", extra))

    assert not any(site.stored[n].cut for n in range(FEWEST_PAGES))
    assert page.text == bare.text != page.uncut_text
    assert page.headings == bare.headings


CONTENT = {
    "a heading": lambda n: f"<h2>Zutaten</h2><p>{prose(f'more {n}', 30)}",
    "a heading above a subheading": lambda n: f"<h2>Zutaten</h2><h3>Teig</h3><p>{prose(f'more {n}', 30)}",
    "a table": lambda n: "<table><tr><th>Plan<th>Disk<tr><td>Basic<td>ten gigabytes</table>",
    "code": lambda n: "<pre>import acme\nacme.start()</pre>",
    "definitions": lambda n: "<dl><dt>Material<dd>Cotton</dl>",
    "a price": lambda n: "<div class=a>19,99 zł</div>",
    "a value beside a price": lambda n: f"<div class=a>${n + 5}</div><div class=b>In stock</div>",
    "a value with its label": lambda n: "<div class=a>Status: open</div>",
    "a value that one page has otherwise": lambda n: f"<div class=a>{'Closed' if n == 3 else 'Open'}</div>",
    "the label of a value": lambda n: f"<div class=a>Weight</div><div class=b>{n} kg</div>",
    "a short paragraph": lambda n: f"<p>See also <a href=/{n}>this article</a>.</p>",
    "a box on half of the pages": lambda n: BOX * (n % 2),
    "a paragraph on two thirds of the pages": lambda n: f"<p>{NOTICE}</p>" * bool(n % 3),
    "the same words in other places": lambda n: f"<div class={'abcd'[n % 4]}>{NOTICE}</div>",
}


@pytest.mark.parametrize("extra", CONTENT.values(), ids=CONTENT)
def test_content_is_kept_though_it_is_repeated(extra):
    page = Site(extra, 30).visit(31, article(31, extra(31)))

    assert page.text == page.uncut_text


SHARED = f"<div class=about>{DESCRIPTION}</div>"
ONE_PAGE = {
    "aliases": lambda n: article("one", SHARED),
    "revisions": lambda n: article(n, SHARED, title="One"),
    "views with titles of their own": lambda n: article(n, SHARED, text=prose("one")),
    "variants": lambda n: article(n, SHARED, text=f"Article {n}, in the shade {prose(n, 4)}"),
    "sort orders": lambda n: article(n, SHARED, text="<p>".join(prose((n + k) % 20, 20) for k in range(20))),
}


@pytest.mark.parametrize("view", ONE_PAGE.values(), ids=ONE_PAGE)
def test_twenty_views_of_one_page_teach_nothing(view):
    site = Site()

    assert all(DESCRIPTION in site.visit(n, view(n)).text for n in range(20))


def test_a_guess_that_later_pages_refute_is_withdrawn_without_a_change():
    site = Site(BOX, 12)
    assert NOTICE not in site.stored[11].text
    for n in range(12, 60):
        site.visit(n, article(n))

    assert site.changed(BOX, range(12)) == []
    assert NOTICE in site.stored[11].text


def test_a_long_run_of_one_section_does_not_outvote_the_site():
    site = Site(lambda n: BOX * (n >= 200), 250)

    assert NOTICE in site.stored[249].text
    assert len(site.learned.saved()["samples"]) == SAMPLED


def test_learning_is_no_change_and_hides_none():
    site = Site(BOX)
    assert NOTICE in site.stored[0].text

    assert site.visit(1, article(1, BOX, text=prose("edited"))).changed
    assert site.changed(BOX, [0, 19]) == []
    assert NOTICE not in site.stored[0].text


def test_a_line_of_the_page_with_the_words_of_the_furniture_stays_where_it_is():
    site, both = Site(), f"<blockquote>{NOTICE}</blockquote><p>{prose('end', 20)}</p>{BOX}"
    for n in range(20):
        site.visit(n, article(n, BOX if n else both))
    page = site.visit(0, article(0, both))

    assert (page.changed, page.text.count(NOTICE)) == (False, 1)


def test_a_line_that_changes_out_of_the_common_wording_and_back_is_a_change():
    site, own = Site(BOX), "<div class=hinweis>Dieser Artikel wurde zurückgezogen.</div>"

    assert site.changed(own, [15]) == [15]
    assert site.changed(BOX) == [15]


def test_furniture_that_the_site_removes_is_no_change():
    assert Site(BOX).changed("") == []


def test_furniture_that_the_site_rewords_is_no_change_once_enough_pages_agree():
    site, reworded = Site(BOX, 100), BOX.replace("bestmögliche", "beste")
    backwards = range(99, -1, -1)

    assert site.changed(reworded, backwards) == list(backwards[:FEWEST_PAGES])
    assert site.changed(reworded, backwards) == []
    assert not any("Cookies" in version.text for version in site.stored.values())


def test_one_edit_on_some_pages_among_others_is_a_change_on_each():
    site, recalled = Site(BOX, 60), "<div class=hinweis>Dieser Artikel wurde zurückgezogen.</div>"
    changed = [n for n in range(10, 60) if site.changed(BOX if n % 3 else recalled, [n])]

    assert changed == list(range(12, 60, 3))


def test_a_shell_with_only_furniture_is_thin():
    def notice(html):
        return f"<body>{html}{BOX}"

    site, shell = Site(), notice("<div id=app></div><script src=/app.js></script>")
    assert site.visit("early", shell).reading.fault is None
    for n in range(10):
        site.visit(n, notice(f"<title>{n}</title><p>{prose(n, 40)}</p>"))

    assert site.visit("late", shell).reading.fault.code is Code.THIN


def test_the_guesses_about_junk_read_a_page_alike_before_and_after_learning():
    html = article("new", BOX)

    assert Site().visit("new", html).reading == Site(BOX).visit("new", html).reading
