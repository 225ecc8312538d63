import pytest

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.forms.model import Form, Input
from scrapy_forager.pages.forms.paging import turns_on
from scrapy_forager.pages.forms.results import frame_of, read_results
from scrapy_forager.policies.forms.progress import OpenQuery

FRAME = "<div>" + "".join(f'<a href="/{name}">{name}</a> ' for name in ("home", "help", "news")) + "</div>"
FLIGHTS = [("FL1", "Oslo", "Rome", "9:10", "89"), ("FL2", "Oslo", "Rome", "11:40", "120")]
LAYOUTS = {
    "table": ("<table><tr><th>Flight<th>From{}</table>", "<tr>{}", "<td>{}"),
    "list": ("<ol>{}</ol>", "<li>{}", "<b>{}</b> "),
    "cards": ("<div>{}</div>", "<div class='card odd'>{}</div>", "<div>{}</div>"),
    "boxes": ("<div>{}</div>", "<div class=flight>{}</div>", "<p>{}</p>"),
    "paragraphs": ("{}", "<p>{}</p>", "{} "),
    "lines": ("<p>{}</p>", "{}<br>", "{} "),
}


def results(main, query="q=rome", echoes=("rome",), clock=1):
    frame = frame_of(Page(f"{FRAME}<div>Visitors: 0</div>", "http://a.test/"))
    html = f"{FRAME}<main><h1>Flights to {echoes[0]}</h1>{main}</main><div>Visitors: {clock}</div>"
    return read_results(Page(html, f"http://a.test/s?{query}"), echoes, frame, ())


def listing(layout, rows):
    whole, row, cell = LAYOUTS[layout]
    return whole.format("".join(row.format("".join(map(cell.format, cells))) for cells in rows))


def marks(found):
    return sorted(record.mark for record in found.records)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_are_the_same_in_any_markup_and_order(layout):
    found = results(listing(layout, FLIGHTS[::-1]), echoes=("oslo",))
    assert len(found.records) == 2
    assert marks(found) == marks(results(listing("table", FLIGHTS)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_lone_row_is_news(layout):
    first, second = (results(listing(layout, [row])) for row in FLIGHTS)
    assert second.shown - first.shown


@pytest.mark.parametrize("layout", LAYOUTS)
def test_links_are_the_same_whatever_they_carry_along(layout):
    def linked(word):
        rows = [
            (f'<a href="/job?id={n}&q={word}&via={word}-&pos={n + len(word)}">Job {n}</a>', f"{word} {n}")
            for n in range(5)
        ]
        return results(
            listing(layout, [(*row, '<a href="/firm/x">Firm</a>') for row in rows]), f"q={word}", [word]
        )

    assert [record.url.partition("&")[0][-8:] for record in linked("cook").records] == [
        f"job?id={n}" for n in range(5)
    ]
    assert marks(linked("cook")) == marks(linked("nurse"))


@pytest.mark.parametrize("layout", ["table", "list", "cards", "paragraphs"])
def test_a_lone_record_is_not_outweighed(layout):
    facets = "".join(f'<li><a href="/in/{n}">Place</a> (3)' for n in range(2))
    around = f'<div><ul>{facets}</ul></div><div><a href="/new">New</a></div>' * (layout != "paragraphs")
    [record] = results(around + listing(layout, FLIGHTS[:1])).records
    assert (record.url, record.text) == (None, " ".join(FLIGHTS[0]))


@pytest.mark.parametrize("layout", ["table", "list", "cards", "boxes", "paragraphs"])
def test_a_lone_link_is_the_record_that_it_is_in_a_list(layout):
    rows = [(f'<a href="/job/{n}">Job {n}</a>', "Acme", "Rome") for n in range(3)]
    assert marks(results(listing(layout, rows[:1])))[0] in marks(results(listing(layout, rows)))


@pytest.mark.parametrize("layout", ["table", "list", "cards", "paragraphs"])
@pytest.mark.parametrize(("first", "style"), [(1, "{}"), (21, "{}"), (8, "{}.")])
def test_a_row_is_the_same_in_any_place(layout, first, style):
    rows = [(style.format(place), *row) for place, row in enumerate(FLIGHTS, first)]
    assert marks(results(listing(layout, rows))) == marks(results(listing("table", FLIGHTS)))


def test_numbers_that_alone_tell_rows_apart_are_kept():
    assert len(results(listing("table", [(n, "Oslo", "Rome") for n in (1, 2, 3)])).records) == 3


def test_terms_and_their_descriptions_are_rows():
    terms = "".join(f"<dt>{code}<dd>{start} {end}<dd>{at} {fare}" for code, start, end, at, fare in FLIGHTS)
    assert marks(results(f"<dl>{terms}</dl>")) == marks(results(listing("table", FLIGHTS)))


@pytest.mark.parametrize(("title", "word"), [("中国历史研究", "历史"), ("Riverside walks", "River")])
def test_highlights_alter_no_record(title, word):
    plain = listing("table", [(title, "1990"), ("Other", "1991")])
    marked = plain.replace(word, f"<font color=red>{word}</font>")
    assert results(marked, echoes=[word]).records == results(plain).records


def test_a_featured_link_past_the_end_is_none_of_the_list():
    jobs = listing("list", [(f'<a href="/job/{n}">Job {n}</a>',) for n in range(3)])
    reading, turns = OpenQuery(()), []
    for number, rows in enumerate([jobs, ""]):
        reading.read.append(number)
        turns.append(reading.add(results(f'{rows}<div><a href="/job/9{number}">Hot</a></div>').records, 1))
    assert (turns, reading.answer.size) == ([True, False], 3)


def test_rows_that_link_to_their_airline_are_still_rows():
    rows = [(*row, f'<a href="/airline/{n}">Air</a>') for n, row in enumerate(FLIGHTS)]
    others = [(f"X{code}", *rest) for code, *rest in rows]
    assert results(listing("table", others)).shown - results(listing("table", rows)).shown


@pytest.mark.parametrize(
    "notice",
    [
        "<p>Ei tuloksia: {0}.<p>Yritä uudelleen.",
        "<table><tr><td>No flights found for {0}</table>",
        "<table><tr><th>Flight<th>To<tr><td colspan=2>Ei lentoja {0}</table>",
        "<ul><li>We have no flights to {0}</ul><p>0 flights to {0}",
        "<ul><li>To: {0}</ul><div>Done in 0.{1} seconds</div>",
        "<div><a href='https://shop.test/{1}'>Cheap shoes</a></div><p class=ad><a href='/ad/{1}'>Hats</a>",
        "<div class=result>没有找到与“{0}”相关的结果</div>",
    ],
)
def test_nothing_found(notice):
    first, second = (
        results(notice.format(word, len(word)), echoes=[word], clock=len(word))
        for word in ("rome", "new york")
    )
    assert first.records == []
    assert first == second


def test_a_query_for_a_word_of_the_frame_leaves_it_frame():
    assert results("", echoes=["help"]) == results("", echoes=["rome"])


FORM = Form(
    "http://a.test/s", [Input("q", [[""]], [""], is_box=True), Input("sort", [["a"], ["b"]], ["", ""])]
)
TURNS = {
    "next": ('<a href="?q=x&cursor=9f">Next ›</a>', "onward"),
    "in Chinese": ('<a href="/s?q=x&ye=2">下一页</a>', "onward"),
    "a number": ('<a href="?q=x&sort=a&n=1">2</a>', "onward"),
    "an offset without words": ('<a href="?q=x&offset=20"><img src=a></a>', "onward"),
    "in the path": ('<a href="/s/page/2?q=x">two</a>', "onward"),
    "rel=next": ('<link rel=next href="/more/77">', "onward"),
    "the first page": ('<a href="?q=x&page=1">1</a>', "variants"),
    "the first page by another name": ('<a href="?q=x&page=1">by date</a>', "variants"),
    "another sorting": ('<a href="?q=x&sort=b&page=1">by name</a>', "variants"),
    "another word": ('<a href="?q=y">y</a>', None),
    "a record at the same path": ('<a href="?q=x&id=5">A title</a>', None),
    "a record at the same path, numbered": ('<a href="?q=x&id=1">1</a>', None),
    "a record named by its number": ('<a href="/s/2">2</a>', None),
    "each row's more": ('<a href="/r/1">More</a><a href="/r/2">More</a>', None),
}


@pytest.mark.parametrize(("html", "kind"), TURNS.values(), ids=TURNS)
def test_turns(html, kind):
    turns = turns_on(Page(html, "http://a.test/s?q=x&sort=a"), FORM)
    assert [name for name, urls in turns._asdict().items() if urls] == ([kind] if kind else [])
