from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from scrapy_forager.errors import ForagerError
from scrapy_forager.search.analysis import stems
from scrapy_forager.search.snippets import snippet
from scrapy_forager.search.synonyms import read_synonyms
from support.searching import Collection, names

NEWS, DOCS = "http://www.b.test/news/storm", "http://docs.b.test:8080/Guide/storm"
SYNONYMS = "# vehicles\ncar, automobile\nnyc; New York City\nflu => influenza\n电脑，计算机\n"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queries")
    (folder / "synonyms.txt").write_text(SYNONYMS)
    with closing(Collection(folder / "store")) as pages:
        pages.put("fox", "The quick brown fox was running.", title="Animals", links={"dog": "faithful hound"})
        pages.put("dog", "A brown dog is not quick.", headings=["Kennels"], keywords="pets")
        pages.put("metro", "地铁十号线发生信号故障，乘客滞留。")
        pages.put("fares", "地铁票价调整，计算机软件包更新。")
        pages.put("service", "产品和服务")
        pages.put("kimono", "她穿着和服。")
        pages.put("tokyo", "東京のコンピューターです。 서울에서 만나요")
        pages.put("cafe", "Un Café crème. ＡＢＣ \ud800 \0")
        pages.put("cpp", "Set max_pool_size in C++ code.")
        pages.put("c", "The size of a pool has a max in C code.")
        pages.put("auto", "An automobile in New York City, with influenza.")
        pages.put("flu", "A new flu in the city of York.")
        pages.put(NEWS, "A storm.", published="2020-03-04T23:00:00-05:00")
        pages.put(DOCS, "A storm.", published="2022-01-01")
        pages.put("de", "Ein Haus an großen Straßen.", more={"language": "de-AT"})
        pages.put("fr", "Les pommes mangées.", more={"language": "fr"})
        pages.put("storm", "A storm.")
        pages.update()
        with pages.open(synonyms=folder / "synonyms.txt") as opened:
            yield opened


FOUND = {
    "any word matches": ("brown fox", {"fox", "dog"}),
    "either of two words": ("hound OR kimono OR fox", {"fox", "dog"}),
    "either of two phrases": ('"brown fox" OR "brown dog"', {"fox", "dog"}),
    "a phrase or a word": ('"brown fox" OR influenza', {"fox", "auto"}),
    "OR with nothing to join": ("fox OR", {"fox"}),
    "without a word, in any inflection": ("brown -foxes", {"dog"}),
    "without a phrase": ('brown -"brown fox"', {"dog"}),
    "without a site": ("storm -site:b.test", {"storm"}),
    "without a Chinese word": ("地铁 -故障", {"fares"}),
    "an option is a word": ("--fox", {"fox"}),
    "so is one of a letter": ("code -c", {"c", "cpp"}),
    "a hyphen excludes nothing": ("quick-fox", {"fox", "dog"}),
    "exclusion alone": ("-fox", set()),
    "German is stemmed": ("Häusern", {"de"}),
    "French is stemmed": ("manger", {"fr"}),
    "and found without its accents": ("mangees", {"fr"}),
    "a page is stemmed by its own language only": ("browner", set()),
    "in any order and case": ("QUICK Brown", {"fox", "dog"}),
    "English is stemmed": ("foxes run", {"fox"}),
    "words may stand in different fields": ("animal fox", {"fox"}),
    "headings": ("kennel", {"dog"}),
    "keywords": ("pets", {"dog"}),
    "anchors": ("hound", {"dog"}),
    "a phrase": ('"quick brown"', {"fox"}),
    "curly quotes": ("“quick brown”", {"fox"}),
    "a phrase is never relaxed": ('"brown quick"', set()),
    "an open quote is punctuation": ('"brown quick', {"fox", "dog"}),
    "Chinese is segmented": ("地铁故障", {"metro", "fares"}),
    "a Chinese word within a longer one": ("软件", {"fares"}),
    "not across Chinese words": ("和服", {"kimono"}),
    "one character": ("铁", {"metro", "fares"}),
    "a Chinese phrase": ('"信号故障"', {"metro"}),
    "kana": ("コンピューター", {"tokyo"}),
    "Korean without its particle": ("서울", {"tokyo"}),
    "accents and widths": ("cafe CRÈME abc", {"cafe"}),
    "an identifier is one word": ("max_pool_size", {"cpp"}),
    "its parts are words too": ("max pool", {"cpp", "c"}),
    "a site has its subdomains": ("storm site:b.test", {NEWS, DOCS}),
    "one subdomain": ("storm SITE:Docs.b.test", {DOCS}),
    "a pasted address": ("storm site:http://docs.b.test:8080/Guide/", {DOCS}),
    "a folder": ("storm site:b.test/news", {NEWS}),
    "either of two sites": ("storm site:a.test site:docs.b.test", {"storm", DOCS}),
    "a filter alone": ("site:b.test", {NEWS, DOCS}),
    "a filter is never relaxed": ("fox site:b.test", set()),
    "after includes its day": ("storm after:2022-01-01", {DOCS, "storm"}),
    "before does not": ("storm before:2022", {NEWS}),
    "the day that the page states": ("storm after:2020-03-04 before:2020-03-05", {NEWS}),
    "or else that of its fetch": ("storm after:2025-06", {"storm"}),
    "an empty span": ("storm after:2024 before:2021", set()),
    "a synonym": ("cars", {"auto"}),
    "a synonym of several words is a phrase": ("nyc", {"auto"}),
    "one way": ("flu", {"flu", "auto"}),
    "and not the other": ("influenza", {"auto"}),
    "a Chinese synonym": ("电脑", {"fares"}),
    "no words": (" ?! ", set()),
    "no such word": ("unicorn", set()),
}


@pytest.mark.parametrize(("query", "expected"), FOUND.values(), ids=FOUND)
def test_what_a_query_finds(index, query, expected):
    results = index.search(query)
    assert (set(names(results)), results.relaxed) == (expected, False)


RELAXED = {
    "one word is nowhere": ("brown fox unicorn", {"fox", "dog"}),
    "stop words fill a page": ("was unicorn", {"fox"}),
    "down to one": ("unicorn gryphon dragon kraken fox", {"fox"}),
    "a phrase stays": ('"brown dog" fox', {"dog"}),
    "an identifier falls apart": ("pool_max", {"cpp", "c"}),
    "a date that is none is words": ("fox after:tea", {"fox"}),
}


@pytest.mark.parametrize(("query", "expected"), RELAXED.values(), ids=RELAXED)
def test_a_query_relaxes_when_nothing_matches(index, query, expected):
    results = index.search(query)
    assert (set(names(results)), results.relaxed) == (expected, True)


FIRST = {
    "all words": ("brown fox", "fox"),
    "a question": ("what is the kennel", "dog"),
    "a Chinese question": ("什么是信号故障", "metro"),
    "OR binds its neighbours": ("influenza city OR york", "auto"),
}


@pytest.mark.parametrize(("query", "expected"), FIRST.values(), ids=FIRST)
def test_what_comes_first(index, query, expected):
    assert names(index.search(query))[0] == expected


def test_the_word_as_written_comes_first(index):
    assert [names(index.search(query))[0] for query in ("c++", "c")] == ["cpp", "c"]


PIECES = [
    '"',
    "site:",
    "-",
    " OR ",
    "what ",
    "after:",
    "2020",
    "0000",
    " ",
    "fox",
    "地铁",
    "[",
    "\\",
    "\ud800",
    "\0",
    "_",
    "İ",
    "é",
]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES) | st.integers(0, 0x2FFFF).map(chr)).map("".join))
def test_any_text_is_a_query(index, text):
    for hit in index.search(text).hits:
        assert "".join(part for part, _ in hit.snippet.parts()) == hit.snippet.text
        assert sum(hit.explanation.values()) == pytest.approx(hit.score, abs=1e-3)


MARKED = {
    "inflections": ("foxes runs", "The quick brown [fox] was [running]."),
    "a phrase, whole": ('"quick brown"', "The [quick brown] fox was running."),
    "Chinese": ("地铁故障", "[地铁]十号线发生信号[故障]，乘客滞留。"),
    "synonyms": ("car nyc", "An [automobile] in [New York City], with influenza."),
    "identifiers": ("max_pool_size", "Set [max_pool_size] in C++ code."),
    "accents": ("cafe abc", "Un [Café] crème. [ＡＢＣ] \ufffd"),
    "another language": ("Häuser Straße", "Ein [Haus] an großen [Straßen]."),
    "a match elsewhere shows the opening": ("hound", "A brown dog is not quick."),
}


def shown(passage):
    return "".join(f"[{part}]" if marked else part for part, marked in passage.parts())


@pytest.mark.parametrize(("query", "expected"), MARKED.values(), ids=MARKED)
def test_snippets_mark_the_matches(index, query, expected):
    assert shown(index.search(query).hits[0].snippet) == expected


def test_a_snippet_is_where_the_words_stand_together():
    filler = "A catalogue of bobcats. " * 100
    passage = shown(snippet(f"A cat. {filler}Two cats met a dog. {filler}", ["cat", "dog"]))
    assert passage.startswith("… Two [cats] met a [dog]. A catalogue of bobcats.")
    assert passage.endswith(" …")
    assert len(passage) < 220


SAVED = {
    "a byte-order mark and CRLF": b"\xef\xbb\xbfcar,auto\r\n",
    "UTF-16 with tabs": "car\tauto\r\n".encode("utf-16"),
    "quoted cells and empty ones": b'"Car";"auto";;\n;;;\n',
    "Windows' own encoding": "car, autö\n".encode("cp1252"),
    "a comment": b"car, auto  # not bus, van\n",
    "a title and a header": b"Our synonyms;\nWord;Synonym\ncar;auto\n",
    "remarks": b'Term,Notes,Also\ncar,"not bus,\nvan => no",auto\n',
    "remarks that run on": b"Term, Synonyms, Remarks\ncar, auto, not bus, van\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_synonym_files_as_people_save_them(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    read = {term: [*map(stems, others)] for term, others in read_synonyms(tmp_path / "file").items()}
    assert read == {("car",): [("auto",)], ("auto",): [("car",)]}


def test_synonyms_in_a_workbook(tmp_path):
    book = Workbook()
    for row in (["Ours"], ["Term", "Synonyms", "Notes"], ["missing", 404, "not bus"]):
        book.active.append(row)
    book.create_sheet("About").append(["Kept by Ann, Bob"])
    book.save(tmp_path / "file.xlsx")
    assert read_synonyms(tmp_path / "file.xlsx") == {("miss",): ["404"], ("404",): ["missing"]}


def test_synonyms_that_could_name_columns_are_no_header(tmp_path):
    (tmp_path / "file").write_text("note, remark\nword, term\n")
    assert len(read_synonyms(tmp_path / "file")) == 4


REFUSED = {
    "a workbook": (b"PK\x03\x04\x14\0\0", "Line 1 .* not plain text"),
    "half a rule": (b"car =>", "Line 1 .* both sides"),
    "nothing": (b"", "holds no synonyms"),
    "a quote left open": (b'Term,Synonym,Notes\ncar,auto,"old\nbus,coach\n', "a quote"),
    "no separators": (b"car auto\n", "holds no synonyms"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_bad_synonym_file_is_refused(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ForagerError, match=message):
        read_synonyms(tmp_path / "file")
