import pytest
from openpyxl import Workbook

from scrapy_forager import ForagerError
from scrapy_forager.pages.urls import url_key
from scrapy_forager.policies.ordering.shares import Shares

A, B = "https://a.test/caf%C3%A9", "https://b.test/"
FILES = {
    "plain": f"{A},1200\n{B},7\n".encode(),
    "a header, a title and empty rows": f"Shares in May\n\nurl,count\n{A},1200\n,\n{B},7".encode(),
    "semicolons and a decimal comma": f"{A};1.200,00\r\n{B};7,0\r\n".encode(),
    "thousands in quotes": f'"{A}","1,200"\n{B}, 7\n'.encode(),
    "the count first, as uniq -c writes it": f"   1200 {A}\n      7 {B}\n".encode(),
    "a spreadsheet's Unicode text": f"https://a.test/café\t1200\r\n{B}\t7\r\n".encode("utf-16"),
    "no scheme": "a.test/café,1200\nb.test,7\n".encode(),
    "the highest of a page's rows": f"{A},3\n{A}#top,1200\n{A},5\n# none\n{B},7\n".encode(),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_read(tmp_path, content):
    (tmp_path / "shares").write_bytes(content)
    shares = Shares(str(tmp_path / "shares"))
    assert [shares.get(url_key(url), -1) for url in (A, B, "https://c.test/")] == [1200, 7, -1]


def test_workbook(tmp_path):
    book = Workbook()
    for row in (["May"], ["Page", "Views"], [A, 1200], [f'=HYPERLINK("{B}", "B")', 7]):
        book.active.append(row)
    book.save(tmp_path / "shares.xlsx")
    shares = Shares(str(tmp_path / "shares.xlsx"))
    assert [shares.get(url_key(url), -1) for url in (A, B)] == [1200, 7]


REFUSED = {
    "words in every count": (f"url,count\n{A},about 1200\n", "line 2 of"),
    "no file": (None, "cannot be read"),
    "no rows": ("url,count\n", "holds no rows"),
    "no count": (f"{A}\n{B},7\n", "line 1 of"),
    "a negative count": (f"{A},1\n{B},-7\n", "line 2 of"),
    "a fraction": (f"{A},1\n\n{B},0.5\n", "line 3 of"),
    "a word before the count": (f"{A},about 1200\n{B},7\n", "line 1 of"),
    "two counts": (f"{A},1,200\n", "line 1 of"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "shares").write_text(content)
    with pytest.raises(ForagerError, match=f"FORAGER_SHARES: .*{message}"):
        Shares(str(tmp_path / "shares"))
