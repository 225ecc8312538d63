import json
from itertools import permutations
from random import Random

import pytest

from scrapy_forager.commands.web import prose
from scrapy_forager.policies.duplicates.similarity import Content, duplicate_score, same_content, similarity


def filler(words, start=0):
    return " ".join(f"w{number}" for number in range(start, start + words))


def page(middle="", *, title="", top="", end="", words=300):
    """A template of so many words, with the page's own text in the middle or at an end."""
    return Content(title, f"{top}\n{filler(words // 2)}\n{middle}\n{filler(words // 2, words)}\n{end}")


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
    "a journey and its return": (
        page(title="Trains from Leeds to York"),
        page(title="Trains from York to Leeds"),
    ),
    "parts of a title in another order": (page(title="Leeds - York"), page(title="York - Leeds")),
    "C and C++": (page(title="C developer"), page(title="C++ developer")),
    "C++ and C#": (page(title="C++ developer"), page(title="C# developer")),
    "A+ and A-": (page("Group A+ is needed."), page("Group A- is needed.")),
    "A and A-": (page(title="Group A | Bank"), page(title="Group A- | Bank")),
    "a sign": (page("Low: 5"), page("Low: -5")),
    "ticks": (page("Parking ✓"), page("Parking ✗")),
    "a negation": (page(top="The water is safe to drink."), page(top="The water is not safe to drink.")),
    "a negation in Chinese": (chinese("此水可以饮用。"), chinese("此水不可以饮用。")),
    "a vowel sign in Hindi": (page(end="काम"), page(end="कम")),
    "colour and SKU": (page(end="Red, SKU A17"), page(end="Blue, SKU A18")),
    "the day and a level": (page(end="2026-12-25: 1.2 m"), page(end="2026-12-26: 1.4 m")),
    "a lot": (page("Lot 4471 is recalled."), page("Lot 4472 is recalled.")),
    "a price in rupees": (page("Rs 101"), page("Rs 102")),
    "a time, which may be a train's": (page(end="At 10:59"), page(end="At 11:02")),
    "a date, which may be a deadline": (page(end="By 25.12.2026"), page(end="By 26.12.2026")),
    "one word": (page(), edited(page(), "w40")),
    "lines in another order": (page("Leeds\nYork"), page("York\nLeeds")),
    "a line in the middle": (page(), page("Not for children")),
    "one last line for another": (page(end="In stock"), page(end="Sold out")),
    "variants named in a part of the title": (page(title="Coat - Red"), page(title="Coat - Blue")),
    "a longer title": (page(title="X Pro | Shop"), page(title="X | Shop")),
    "a part of the title with a figure": (page(title="Coat"), page(title="Coat (size 12)")),
    "a name before that of the site": (page(title="Coat | Shop"), page(title="Shop")),
}

COPIES = {
    "an exact copy": (page(POOL, title="Pool"), page(POOL, title="Pool")),
    "case and punctuation": (page(POOL), page(POOL.upper().replace(" ", ", "))),
    "other line breaks": (page(POOL), page(POOL.replace(" ", "\n"))),
    "a heading that repeats the title": (page(title="Pool | Town", top="Pool"), page(title="Pool | Town")),
    "a missing title": (page(title="Pool news"), page()),
    "another separator in the title": (page(title="Pool | Town"), page(title="Pool - Town")),
}

PRINT_VIEW = "https://town.test/news/7?print=1", "https://town.test/news/7"
NEIGHBOURS = "https://town.test/news/8", "https://town.test/news/7"
# What is frame on a print view, and a page's own words on its neighbour.
FRAMED = {
    "a warning": (page(), page(end="Not safe to drink.")),
    "a first line": (page(), page(top="Отменено")),
    "a colour": (page(), page(end="Colour: red")),
    "a colour in the title": (page(title="Coat"), page(title="Coat: red")),
    "a line about printing": (page(), page(end="Print this page")),
    "a line about printing at each end": (page(top="Print this page"), page(end="Back to the story")),
    "the day of printing": (page(), page(end="Gedruckt am 25. Dezember 2026 um 10:59")),
    "the day of printing in Chinese": (page(), page(end="打印于2026年12月25日")),
    "the page's address": (page(), page(end="From https://town.test/news?id=17")),
    "a print version": (
        page(title="Pool news", top="Pool news"),
        page(title="Print: Pool news", top="Print this page\nPool news"),
    ),
    "a label in brackets": (page(title="Бассейн | Город"), page(title="Бассейн (для печати) | Город")),
    "a print label in place of the site's name": (
        page(title="Pool | Town"),
        page(title="Pool - Print version"),
    ),
}


@pytest.mark.parametrize(("a", "b"), DISTINCT.values(), ids=DISTINCT)
def test_distinct_pages_of_one_site_are_kept(a, b):
    for new, kept in ((a, b), (b, a)):
        assert similarity(new, kept) >= 0.8
        assert duplicate_score(new, kept, same_site=True, threshold=0.8, urls=PRINT_VIEW) is None
        assert not same_content(new, kept)


@pytest.mark.parametrize(("a", "b"), COPIES.values(), ids=COPIES)
def test_copies_on_one_site_are_dropped(a, b):
    assert set(a.bands) & set(b.bands)
    for new, kept in ((a, b), (b, a)):
        assert duplicate_score(new, kept, same_site=True, threshold=0.8)
        assert same_content(new, kept)


@pytest.mark.parametrize(("a", "b"), FRAMED.values(), ids=FRAMED)
def test_a_line_or_a_label_is_frame_only_on_a_view_of_the_page(a, b):
    assert set(a.bands) & set(b.bands)
    for new, kept in ((a, b), (b, a)):
        assert duplicate_score(new, kept, same_site=True, threshold=0.8, urls=PRINT_VIEW)
        assert duplicate_score(new, kept, same_site=True, threshold=0.8, urls=NEIGHBOURS) is None
        assert same_content(new, kept)


def test_a_page_that_names_its_source_is_a_view_of_it():
    view = page(end=f"Tulostettu: {NEIGHBOURS[1]}.")
    assert duplicate_score(view, page(), same_site=True, threshold=0.8, urls=NEIGHBOURS)


ADDITIONS = {
    "a notice": page(top="Pool", end=POOL),
    "a lot": page(top="Pool", end="Recalled: lot 4471"),
    "a time": page(top="Pool", end="Opens at 10:59"),
    "a word under the headline": page(top="Pool\nCancelled"),
    "furniture at both ends": page(top=f"{TEASER}\nPool", end=f"{filler(150, 900)}\n© 2026"),
}


@pytest.mark.parametrize("longer", ADDITIONS.values(), ids=ADDITIONS)
def test_a_view_that_adds_something_is_kept_but_not_one_that_lacks_it(longer):
    shorter = page(top="Pool")
    assert duplicate_score(longer, shorter, same_site=True, threshold=0.8, urls=PRINT_VIEW) is None
    assert duplicate_score(shorter, longer, same_site=True, threshold=0.8, urls=PRINT_VIEW)
    assert duplicate_score(shorter, longer, same_site=True, threshold=0.8, urls=NEIGHBOURS) is None
    assert set(shorter.bands) & set(longer.bands)


TWO_SITES = {
    "another price": (page(top="Kettle\n$49"), page(top="Kettle\nNow only £45"), False),
    "a price without a sign": (page(end="Rs 101"), page(end="Preis: 20 Franken"), False),
    "prices that look like years": (page(top="Mixer 3\nRs 1999"), page(top="Mixer 3\nRs 2049"), False),
    "a price in a sentence": (page(f"{POOL} Entry is 490 руб."), page(f"{POOL} Entry is 590 руб."), False),
    "a price where there was none": (page(top="Kettle\n$49"), page(top="Kettle"), False),
    "another product at one price": (page(top="Red kettle\n$49"), page(top="Blue kettle\n$49"), False),
    "the same without a sign": (page(top="Red kettle\nRs 490"), page(top="Blue kettle\nRs 490"), False),
    "another product, with a price": (page(top="Red kettle\n490 kr"), page(top="Blue kettle"), False),
    "another model": (page(top="Kettle K200"), page(top="Kettle K300"), False),
    "a mirror of a shop": (page(top="Kettle\n$49"), page(top="Kettle\n$49"), True),
    "a reprint under another headline": (page(top="Pool to close"), page(top="No swimming"), True),
    "a reprint of a later day": (page(top="May 4, 2026 at 10:59"), page(top="3 de mayo de 2026"), True),
    "a reprint with edits": (edited(page(), "w40", "w90", "w400"), page(), True),
    "a reprint without a sentence of figures": (
        page(end="From Radio 4"),
        page(f"{POOL} It cost $900."),
        True,
    ),
}


@pytest.mark.parametrize(("new", "kept", "is_dropped"), TWO_SITES.values(), ids=TWO_SITES)
def test_figures_across_sites(new, kept, is_dropped):
    assert bool(duplicate_score(new, kept, same_site=False, threshold=0.8)) is is_dropped


# The lengths of two texts that begin alike, the threshold, and the score. N words make N - 4 shingles.
ACROSS_SITES = {
    "a copy": (104, 104, 0.8, 1),
    "on the threshold": (104, 84, 0.8, 0.8),
    "below it": (104, 83, 0.8, None),
    "a shortened text": (44, 104, 0.8, 0.8),
    "a quotation": (43, 104, 0.8, None),
    "only a whole copy at the highest threshold": (103, 104, 1, None),
    "the whole is not lost to its excerpt": (104, 54, 0.8, None),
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
    "a short text with a time": (("", f"{POOL}\nAt 10:59 today"), ("", f"{POOL}\nAt 11:00 today"), False),
    "a short text with a line more": (("", "Coat\nSold out"), ("", "Coat"), False),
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
