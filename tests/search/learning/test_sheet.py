import pytest
from openpyxl import Workbook

from scrapy_forager.errors import ForagerError
from scrapy_forager.search.learning.sheet import read_sheet

A, B = "http://a.test/1", "a.test/2"
GRADED = [("spring tide", A, 2), ("spring tide", B, 0.5)]
RELEVANT = [("spring tide", A, 1), ("spring tide", B, 1)]
READ = {
    "plain": (f"query,url,grade\nspring tide,{A},2\nspring tide,{B},0.5", GRADED),
    "other names and order": (f"Link\tRating\tQuestion\n{A}\t2\tspring tide\n{B}\t0.5\tspring tide", GRADED),
    "no header": (f"2,{A},spring tide\n0.5,{B},spring tide", GRADED),
    "a header in other words": (f"Frage;Seite;Note\nspring tide;{A};2\nspring tide;{B};0,5", GRADED),
    "a title and notes": (f"Tides\n\nquery,url,grade,by\nspring tide,{A},2,me\nspring tide,{B},0.5", GRADED),
    "a query written once": (f"query,url,grade\nspring tide,{A},2\n,{B},0.5", GRADED),
    "a query on its own row": (f"query,url,grade\nspring tide,,\n,{A},2\n,{B},0.5", GRADED),
    "only relevant pages": (f"query,url\nspring tide,{A}\nspring tide,{B}", RELEVANT),
    "yes for a grade": (f"query,url,relevant?\nspring tide,{A},Yes\nspring tide,{B},TRUE", RELEVANT),
    "a row not judged yet": (f"query,url,grade\nspring tide,{A},2\nspring tide,{B},", GRADED[:1]),
    "a query like a host": (f"node.js,{A},1\ntide,{A},1", [("node.js", A, 1), ("tide", A, 1)]),
}
REFUSED = {
    "a bad grade": (f"query,url,grade\ntide,{A},2\ntide,{B},good", "Row 3 .* 'good' as its grade"),
    "a bad URL": ("query,url,grade\ntide,the first,2", "Row 2 .* as its URL"),
    "no query": (f"query,url,grade\n,{A},2", "Row 2 .* no query"),
    "a split grade": (f"query,url,grade\ntide,{A},0,5", "Row 2 .* more cells"),
    "grades under another name": (f"query,url,Note\ntide,{A},0", "Column 3 .* may hold grades"),
    "two columns of numbers": (f"7,tide,{A},1", "unclear"),
    "only queries like hosts": (f"node.js,{A},1\nvue.js,{A},0", "unclear"),
    "only queries like grades": (f"404,{A},1\n500,{A},0", "unclear"),
    "nothing": ("", "no judgements"),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("text", "expected"), READ.values(), ids=READ)
def test_read(tmp_path, text, expected, encoding):
    (tmp_path / "sheet.csv").write_text(text, encoding)
    assert read_sheet(tmp_path / "sheet.csv") == expected


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(tmp_path, text, message):
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(ForagerError, match=message):
        read_sheet(tmp_path / "sheet.csv")


def test_a_workbook_with_links_and_notes(tmp_path):
    book = Workbook()
    book.active.append(["Judged in May"])
    sheet = book.create_sheet()
    for row in (["Query", "Page", "Grade"], ["spring tide", "Tides", 2], [None, B, 0.5]):
        sheet.append(row)
    sheet["B2"].hyperlink = A
    book.save(tmp_path / "sheet.xlsx")
    assert read_sheet(tmp_path / "sheet.xlsx") == GRADED
