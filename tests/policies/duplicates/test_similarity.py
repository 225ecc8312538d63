import json
from itertools import permutations
from random import Random

import pytest

from scrapy_forager.commands.web import prose
from scrapy_forager.policies.duplicates.similarity import Content, duplicate_score, same_content


def filler(words, start=0):
    return " ".join(f"w{number}" for number in range(start, start + words))


def page(middle="", *, title="", top="", words=300):
    """A template of so many words, with the page's own text in the middle or at the top."""
    return Content(title, f"{top}\n{filler(words // 2)}\n{middle}\n{filler(words // 2, words)}")


def chinese(middle):
    first, *rest = prose.paragraphs(prose.CHINESE, Random(0))
    return Content("", "\n".join([first, middle, *rest]))


def edited(content, *words):
    return Content(content.title, " ".join("new" + w if w in words else w for w in content.text.split(" ")))


POOL = "The pool will be closed on Monday while the heating is repaired by the council."
ROAD = "The road will be open on Friday after the bridge is painted by the army."
TEASER = "Scientists have found that the bees of the northern valley fly further in wet summers than thought"
OTHER_TEASER = "A quarrel over the harbour dues has kept three of the island's ferries in port since June"

DISTINCT = {
    "two notices": (page(POOL), page(ROAD)),
    "two notices in a long template": (page(POOL, words=3000), page(ROAD, words=3000)),
    "two notices under the site's title": (page(POOL, title="Town"), page(ROAD, title="Town")),
    "two notices of four words": (page("Pool closed until Monday"), page("Gym opens next week")),
    "two notices in Chinese": (
        chinese("游泳池周一因维修暖气暂停开放。"),
        chinese("大桥粉刷完毕，周五恢复通车。"),
    ),
    "two teasers over a paywall notice": (page(top=TEASER), page(top=OTHER_TEASER)),
    "variants named in the title alone": (page(title="Red coat | Shop"), page(title="Blue coat | Shop")),
    "variants named in the first line alone": (page(top="Red coat"), page(top="Blue coat")),
    "variants named throughout": (
        page("Our red coat.\nDyed in red by hand."),
        page("Our blue coat.\nDyed in blue by hand."),
    ),
    "a variant with a longer name": (page(title="X 5", top="X 5"), page(title="X 5 Pro", top="X 5 Pro")),
    "variants by price": (page("Small, $49.00"), page("Large, $59.00")),
    "variants by a price in words": (page("Цена 490 руб."), page("Цена 590 руб.")),
    "variants by a price without a currency": (page("Red. Price: 49.99"), page("Blue. Price: 59.99")),
    "neighbouring releases": (page(title="Release 15.2"), page(title="Release 15.3")),
    "neighbouring releases without titles": (page(top="Release 15.2"), page(top="Release 15.3")),
    "a date as the heading": (page(top="Minutes of 2026-12-25"), page(top="Minutes of 2026-12-26")),
    "other figures": (page("north 12 south 15 east 9 west 4"), page("north 11 south 17 east 8 west 5")),
    "the same words in another order": (
        page(" ".join(f"f{n} {'yes' if n % 2 else 'no'}" for n in range(20)), words=3000),
        page(" ".join(f"f{n} {'no' if n % 2 else 'yes'}" for n in range(20)), words=3000),
    ),
}

COPIES = {
    "an exact copy": (page(POOL, title="Pool"), page(POOL, title="Pool")),
    "case and punctuation": (page(POOL), page(POOL.upper().replace(" ", ", "))),
    "a timestamp": (page("Made Fri Dec 25 10:59:34 UTC 2026"), page("Made Sat Dec 26 00:01:02 UTC 2026")),
    "a timestamp at the top": (page(top="2026-12-25T10:59:34Z"), page(top="2026-12-26T00:01:02Z")),
    "a timestamp at the top and below": (page("At 10:59", top="At 10:59"), page("At 11:02", top="At 11:02")),
    "a counter and a clock": (page("1,204 views at 10:59"), page("1,205 views at 11:00")),
    "a timer": (page("Made in 0.02 seconds"), page("Made in 0.11 seconds")),
    "a counter beside a price": (page("$5 a month, 17 views"), page("$5 a month, 18 views")),
    "a counter in Chinese": (chinese("阅读1204次 2026年12月25日"), chinese("阅读1377次 2026年12月26日")),
    "a line about printing": (page(), page("Print this page")),
    "a print version": (
        page(title="Pool news", top="Pool news"),
        page(title="Print: Pool news", top="Print this page\nPool news"),
    ),
    "a print label in place of the site's name": (
        page(title="Pool | Town"),
        page(title="Pool - Print version"),
    ),
    "a date with dots": (page("As of 25.12.2026"), page("As of 26.12.2026")),
    "three edited words": (page(), edited(page(), "w40", "w90", "w400")),
    "an edited word in the first sentence": (page(title="News"), edited(page(title="News"), "w12")),
    "a missing title": (page(title="Pool news"), page()),
}


@pytest.mark.parametrize(("a", "b"), DISTINCT.values(), ids=DISTINCT)
def test_distinct_pages_of_one_site_are_kept(a, b):
    for new, kept in ((a, b), (b, a)):
        assert duplicate_score(new, kept, same_site=False, threshold=0.8)
        assert duplicate_score(new, kept, same_site=True, threshold=0.8) is None
        assert not same_content(new, kept)


@pytest.mark.parametrize(("a", "b"), COPIES.values(), ids=COPIES)
def test_copies_on_one_site_are_dropped(a, b):
    assert set(a.bands) & set(b.bands)
    for new, kept in ((a, b), (b, a)):
        assert duplicate_score(new, kept, same_site=True, threshold=0.8)
        assert same_content(new, kept)


def test_a_page_that_adds_a_notice_is_kept_but_not_one_that_lacks_it():
    assert duplicate_score(page(POOL), page(), same_site=True, threshold=0.8) is None
    assert duplicate_score(page(), page(POOL), same_site=True, threshold=0.8)


# The lengths of two texts that begin alike, the threshold, and the score. N words make N - 4 shingles.
ACROSS_SITES = {
    "a copy": (104, 104, 0.8, 1),
    "on the threshold": (84, 104, 0.8, 0.8),
    "below it": (83, 104, 0.8, None),
    "an excerpt under a low threshold": (54, 104, 0.5, 0.5),
    "the whole is not lost to its excerpt": (104, 54, 0.5, None),
    "nor a long page to most of it": (5004, 4504, 0.8, None),
    "a page that is a little longer": (104, 94, 0.8, 0.9),
    "the shortest text that merges": (20, 20, 0.8, 1),
    "a very short text": (19, 19, 0.8, None),
    "no text": (0, 0, 0.8, None),
}


@pytest.mark.parametrize(("new", "kept", "threshold", "expected"), ACROSS_SITES.values(), ids=ACROSS_SITES)
def test_across_sites(new, kept, threshold, expected):
    pages = Content("One title", filler(new)), Content("Another", filler(kept))
    assert duplicate_score(*pages, same_site=False, threshold=threshold) == expected


@pytest.mark.parametrize(
    "text", ["", " — ", "Out of stock", "该商品暂时缺货，请稍后再来查看，或者联系我们的客服人员。"]
)
def test_a_very_short_text_has_no_bands(text):
    assert Content("Coat", text).bands == ()


CANONICALS = {
    "one short text": (("Hours", "Open daily"), ("Hours", "Open daily"), True),
    "one short text under two products": (("Coat", "Out of stock"), ("Hat", "Out of stock"), False),
    "two short texts": (("", "Open daily"), ("", "Closed today"), False),
    "empty pages": (("App", ""), ("App", ""), False),
    "an empty target": (("App", "Welcome"), ("App", ""), False),
    "a short text with a clock": (("", f"{POOL}\nAt 10:59 today"), ("", f"{POOL}\nAt 11:00 today"), True),
    "page 2 of a listing": (("All", filler(200) + "\n" + filler(9, 500)), ("All", filler(209)), False),
    "a part of its target": (("", filler(200)), ("", filler(230)), False),
}


@pytest.mark.parametrize(("a", "b", "expected"), CANONICALS.values(), ids=CANONICALS)
def test_canonical_claim(a, b, expected):
    assert same_content(Content(*a), Content(*b)) is expected


def test_real_articles_match_their_reprints_and_no_others(shared_data):
    truth = json.loads((shared_data / "articles/ground-truth.json").read_text("utf-8"))
    articles = [Content("", article["articleBody"]) for article in truth.values()]
    for a, b in permutations(articles, 2):
        assert duplicate_score(a, b, same_site=False, threshold=0.8) is None
    for article in articles:
        reprint = Content("", article.text + "\nReprinted from the Daily Tide.")
        assert set(reprint.bands) & set(article.bands)
        assert duplicate_score(reprint, article, same_site=False, threshold=0.8)
