from scrapy_forager.pages.document import Page
from scrapy_forager.pages.outline import Outliner
from support.sites import prose

KEYS = {"http://a.test/": 0, "http://a.test/x": 1, "http://a.test/y": 2}


def test_outline_of_a_page():
    html = f"""<meta name=keywords content="a,  b"><meta name=description content="About it">
        <nav><h2>Menu</h2><a href=/x><img alt="Logo"></a></nav>
        <main><h1>Title</h1><p>{prose("a")}</p><h3>Part</h3><dl><dt>Term<dd>Meaning</dl>
        <a href="/x#part">Two\n<b>words</b></a> <a href=/y rel=nofollow>Paid</a> <a href=/>Itself</a>
        <a href=/y><svg><style>a{{fill:red}}</style></svg>Icon</a> <a href=/y></a></main>"""
    page, outliner = Page(html, "http://a.test/"), Outliner(KEYS.get)
    assert outliner.outline(page, 0) == {
        "headings": ["Title", "Part", "Term"],
        "keywords": "a, b\nAbout it",
        "anchors": {"1": ["Logo", "Two words"], "2": ["Icon"]},
    }
    assert outliner.outline(page, 0, nofollow=True)["anchors"] == {}


def test_a_menu_is_kept_from_three_pages_and_from_them_again():
    page, outliner = Page("<a href=/x>Contact</a>", "http://a.test/"), Outliner(KEYS.get)
    kept = [bool(outliner.outline(page, key)["anchors"]) for key in (10, 11, 12, 13, 11)]
    assert kept == [True, True, True, False, True]
