import pytest
from openpyxl import Workbook

from scrapy_forager import ForagerError
from scrapy_forager.search.blocklist import read_blocklist

EXPECTED = (("spam.test", "https://a.test/ads"), ("cheap pills", "赌场"))
FILES = {
    "as a hosts file": ("b.txt", "0.0.0.0 spam.test\ncheap pills\nhttps://a.test/ads\n赌场", "utf-8"),
    "lines": (
        "b.txt",
        "# Not for us\nspam.test\ncheap pills  # since May\n\nhttps://a.test/ads\n赌场\n",
        "utf-8",
    ),
    "from Notepad": ("b.txt", 'site:spam.test \r\n"cheap pills"\r\nhttps://a.test/ads\r\n赌场', "utf-16"),
    "sites in a row": ("b.txt", "spam.test, https://a.test/ads\ncheap pills\n赌场", "utf-8-sig"),
    "one column": ("b.csv", 'Blocked\n"spam.test"\ncheap pills\nhttps://a.test/ads\n赌场\n', "utf-8-sig"),
    "two columns": ("b.csv", "Sites;Phrases\nspam.test;cheap pills\nhttps://a.test/ads;赌场\n", "utf-8"),
    "no header": ("b.csv", "spam.test,cheap pills\nhttps://a.test/ads,赌场\n", "utf-8"),
    "with notes": (
        "b.csv",
        "Entry,Reason\nspam.test,ads\ncheap pills,\nhttps://a.test/ads,our own\n赌场,law\n",
        "utf-8",
    ),
}


@pytest.mark.parametrize(("name", "text", "encoding"), FILES.values(), ids=FILES)
def test_a_file_as_people_save_it(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read_blocklist(tmp_path / name) == EXPECTED


def test_a_workbook(tmp_path):
    book = Workbook()
    for row in (
        ["Site", "Phrase", "Note"],
        ["spam.test", "cheap pills", "old"],
        ["https://a.test/ads", "赌场"],
    ):
        book.active.append(row)
    book.save(tmp_path / "b.xlsx")
    assert read_blocklist(tmp_path / "b.xlsx") == EXPECTED


def test_what_looks_like_a_site_is_a_phrase_in_quotes(tmp_path):
    (tmp_path / "b.txt").write_text('"node.js"\nbuy now, pay later\n127.0.0.1:8000\nword\n')
    assert read_blocklist(tmp_path / "b.txt") == (
        ("127.0.0.1:8000",),
        ("node.js", "buy now, pay later", "word"),
    )


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ForagerError, match=r"b\.txt cannot be read"):
        read_blocklist(tmp_path / "b.txt")
