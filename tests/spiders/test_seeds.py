import re
from zipfile import ZipFile

import openpyxl
import pytest
import xlwt
from openpyxl.worksheet.hyperlink import Hyperlink

from scrapy_forager import ForagerError
from scrapy_forager.policies.scope.seeds import Seed
from scrapy_forager.spiders.arguments import read_seeds
from scrapy_forager.spiders.seed_lists import read_seed_file

A, B = "https://a.test/", "http://b.test/x"


@pytest.fixture(autouse=True)
def logins(monkeypatch):
    for variable in ("A_LOGIN", "B_LOGIN", "my_login"):
        monkeypatch.setenv(variable, "name:secret")


def priorities(argument):
    return {seed.url: seed.priority or 0 for seed in read_seeds(str(argument))}


ARGUMENTS = {
    "two URLs": (f"{A},{B}", [A, B]),
    "spaces and a last comma": (f" {A} , {B}, ", [A, B]),
    "a comma inside a URL": (f"https://a.test/1,2?x=3,4,{B}", ["https://a.test/1,2?x=3,4", B]),
    "no scheme": (
        "a.test,b.test:81/x,localhost",
        ["http://a.test/", "http://b.test:81/x", "http://localhost/"],
    ),
    "a repeat and a fragment": (f"{A},HTTPS://A.test#top", [A]),
    "a host in another script": ("http://例え.test", ["http://xn--r8jz45g.test/"]),
    "nothing": (" ", []),
}


@pytest.mark.parametrize(("argument", "seeds"), ARGUMENTS.values(), ids=ARGUMENTS)
def test_argument(argument, seeds):
    assert list(priorities(argument)) == seeds


FILES = {
    "plain": f"{A}\n{B}\n".encode(),
    "from Notepad": f"{A}\r\n{B}".encode("utf-8-sig"),
    "UTF-16": f"{A}\r\n{B}\r\n".encode("utf-16"),
    "comments, blank lines and quotes": f'# mine\n\n  {A}  # first\n\t\n"{B}"\n'.encode(),
    "a comment in a legacy encoding": f"# café\n{A}\r{B}\r".encode("cp1252"),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_file(tmp_path, content):
    (tmp_path / "seeds.txt").write_bytes(content)
    assert priorities(tmp_path / "seeds.txt") == {A: 0, B: 0}


REFUSED = {
    "another scheme": ("ftp://a.test/", "'ftp://a.test/', is not an http"),
    "a misspelt scheme": (f"{A},htps://a.test", "'htps://a.test', is not an http"),
    "no host": ("http://", "is not an http"),
    "words": ("not a url", "'not a url'"),
    "one word": ("example", "'example'"),
    "a file that is missing": ("seeds.txt", "seeds.txt cannot be read"),
    "a password is not repeated": ("http://ann:secret@bad host/", "'http://bad host/'"),
}


@pytest.mark.parametrize(("argument", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(argument, message):
    with pytest.raises(ForagerError, match=message):
        read_seeds(argument)


@pytest.mark.parametrize(
    ("text", "message"),
    [(f"{A}\n\nmailto:x\n", "Line 3 of"), ("# none\n", "holds no URLs"), (f"Adresse\n{A}", "called URL")],
)
def test_bad_file(tmp_path, text, message):
    (tmp_path / "seeds.txt").write_text(text)
    with pytest.raises(ForagerError, match=message):
        read_seeds(str(tmp_path / "seeds.txt"))


PRIORITIES = {
    "after a space": ("txt", f"{A} 7\n{B}", {A: 7, B: 0}),
    "the bounds, after tabs": ("txt", f"{A}\t1\n{B}\t\t10\t", {A: 1, B: 10}),
    "before a comment": ("txt", f"{A}  7  # 9", {A: 7}),
    "after a comma and a space": ("txt", f"{A}, 7", {A: 7}),
    "a comma within a URL": ("txt", f"{A}1,2", {f"{A}1,2": 0}),
    "a quoted URL with a space": ("txt", f'"{A}my page" 7', {f"{A}my%20page": 7}),
    "other ways to write a number": ("txt", f"{A} 7.0\n{B}\u3000７", {A: 7, B: 7}),
    "a hint to Excel, and an exponent": ("csv", f"sep=;\n{A};1.0E+01", {A: 10}),
    "a repeat without one": ("txt", f"{A} 7\n{A}", {A: 7}),
    "columns": ("csv", f'{A},7,\n,,\n{B};\n"{A}1,2","3"', {A: 7, B: 0, f"{A}1,2": 3}),
}


@pytest.mark.parametrize(("kind", "text", "seeds"), PRIORITIES.values(), ids=PRIORITIES)
def test_priorities(tmp_path, kind, text, seeds):
    (path := tmp_path / f"seeds.{kind}").write_text(text, encoding="utf-8")
    assert priorities(path) == seeds


@pytest.mark.parametrize("priority", ["0", "11", "-1", "2.5", "high", "3 4", "b.test"])
@pytest.mark.parametrize(("kind", "separator"), [("txt", " "), ("csv", ",")])
def test_bad_priority(tmp_path, kind, separator, priority):
    (path := tmp_path / f"seeds.{kind}").write_text(f"# mine\n{A}{separator}{priority}\n")
    with pytest.raises(ForagerError, match=r"(Line|Row) 2 of .* after its URL .* from 1 to 10"):
        read_seeds(str(path))


HEADER = ["url", "priority", "scope", "login"]
ROWS = [[f"{A}1,2;3", 7, "prefix", "A_LOGIN"], [B, None, None, None]]
FULL = [Seed(f"{A}1,2;3", 7, "prefix", "A_LOGIN"), Seed(B, 0, "", "")]
TABLES = {
    "commas": ("csv", f'url,priority,scope,login\n"{A}1,2;3",7,prefix,A_LOGIN\n{B},,,\n'),
    "semicolons": ("csv", f'sep=;\nURL;Priority;Scope;Login\n"{A}1,2;3";7,0;Prefix;A_LOGIN\n{B}\n'),
    "tabs": ("tsv", f"url\tpriority\tscope\tlogin\n{A}1,2;3\t7\tprefix\t$A_LOGIN\nb.test/x\t\t\t\n"),
    "a spreadsheet's text": ("txt", f"url\tlogin\tscope\tpriority\n{A}1,2;3\tA_LOGIN\tprefix\t7\n{B}\n"),
    "a title, other names, other columns and gaps": (
        "csv",
        "\ufeffSeeds,,\r\nAs of May,,\r\n\r\n#,Site,Seed URL, PRIORITY (1-10) ,Scope,Login variable\r\n"
        f'1,The A,"{A}1,2;3",7,prefix,A_LOGIN\r\n,,,,,\r\n# later\r\n2,"The\nB", {B}\u200b ,,,\r\n',
    ),
}


@pytest.mark.parametrize(("kind", "text"), TABLES.values(), ids=TABLES)
def test_table(tmp_path, kind, text):
    (path := tmp_path / f"seeds.{kind}").write_bytes(text.encode())
    assert read_seeds(str(path)) == FULL


def workbook(path, sheets):
    book = xlwt.Workbook() if path.suffix == ".xls" else openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.add_sheet(name) if path.suffix == ".xls" else book.create_sheet(name)
        for number, row in enumerate(rows):
            if path.suffix == ".xlsx":
                sheet.append(row)
            else:
                for column, cell in enumerate(row):
                    sheet.write(number, column, cell)
    book.save(path)
    return str(path)


@pytest.mark.parametrize("kind", ["xls", "xlsx"])
def test_workbook(tmp_path, kind, caplog):
    path, rows = tmp_path / f"seeds.{kind}", [[], ["Our sites"], [], *([None, *r] for r in (HEADER, *ROWS))]
    assert read_seeds(workbook(path, {"Notes": [["Ask first"]], "List": rows})) == FULL
    assert "the sheet 'Notes'" in caplog.text
    with pytest.raises(ForagerError, match=r"Row 8 of .* '11(\.0)?' as its priority"):
        read_seeds(workbook(path, {"List": [*rows, [], [None, A, 11]]}))
    path.write_text(A)
    with pytest.raises(ForagerError, match="cannot be read as a workbook"):
        read_seeds(str(path))


@pytest.mark.parametrize("row", [["#REF!"], [B, "#DIV/0!"], [B, 1, "#N/A"], [B, 1, "host", "#NAME?"]])
def test_a_cell_with_an_error_is_not_taken_for_an_empty_one(tmp_path, row):
    rows = [[*HEADER, "notes"], [A, None, None, None, "#REF!"]]
    assert priorities(workbook(tmp_path / "seeds.xlsx", {"List": rows})) == {A: 0}
    with pytest.raises(ForagerError, match="Row 3 of"):
        read_seeds(workbook(tmp_path / "seeds.xlsx", {"List": [*rows, row]}))


WITHOUT_HEADER = {
    "words": ("txt", f"{A} 7 host $A_LOGIN\n{B} $B_LOGIN"),
    "cells": ("csv", f"{A};7;host;A_LOGIN\n{B};;;B_LOGIN"),
}


@pytest.mark.parametrize(("kind", "text"), WITHOUT_HEADER.values(), ids=WITHOUT_HEADER)
def test_columns_without_a_header(tmp_path, kind, text):
    (path := tmp_path / f"seeds.{kind}").write_text(text)
    assert read_seeds(str(path)) == [Seed(A, 7, "host", "A_LOGIN"), Seed(B, None, None, "B_LOGIN")]


BAD_ROWS = {
    "no URL": (",5", "has no URL"),
    "two URLs": (f"{A} {B}", "is not an http"),
    "a mail address": ("info@a.test", "is not an http"),
    "a date": ("01.12.2024", "is not an http"),
    "a formula's error": ("#REF!,5", "'#REF!', is not an http"),
    "a formula": ("=1+2", "is not an http"),
    "a priority": (f"{A},high", "'high' as its priority"),
    "a scope": (f"{A},,world", "'world' as its scope"),
    "a password for a login": (f"{A},,,name:secret", "not the name of an environment variable"),
    "a password in the wrong column": (f"{A},,name:secret", "as its scope"),
    "a password in the URL": ("https://name:secret@a.test/", "has a login in its URL"),
    "too many cells": (f"{A},,,,x", "more cells than the header"),
    "an open quote": (f'{A},,,"x', "has a quote that does not end"),
}


@pytest.mark.parametrize(("row", "message"), BAD_ROWS.values(), ids=BAD_ROWS)
def test_bad_row(tmp_path, row, message):
    (path := tmp_path / "seeds.csv").write_text(f"My sites\nurl,priority,scope,login\n\n{row}\n{B}\n")
    with pytest.raises(ForagerError, match=f"Row 4 of .*{message}") as error:
        read_seed_file(path, to_store=True)
    assert "secret" not in str(error.value)


PLACES_OF_A_LOGIN = {
    "under its header": ("csv", "url,login,priority\n{url},{login},"),
    "before the URL": ("csv", "login;url\n{login};{url}"),
    "the fourth cell": ("csv", "{url},,,{login}"),
    "the last word": ("txt", "{url} {login}"),
    "under a header of words": ("txt", "url login\n{url} {login}"),
}
PASSWORDS = [
    "hunter2",
    "HUNTER2",
    "TOPSECRET1",
    "$ecret1",
    "{Secret}",
    "314159",
    "my.secret",
    "open sesame",
    "HOME",
]


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize(("kind", "text"), PLACES_OF_A_LOGIN.values(), ids=PLACES_OF_A_LOGIN)
def test_a_password_is_refused_and_not_repeated(tmp_path, caplog, kind, text, password):
    (path := tmp_path / f"seeds.{kind}").write_text(text.format(url=A, login=password))
    with pytest.raises(ForagerError, match="LOGIN") as error:
        read_seed_file(path)
    assert password not in f"{error.value}{caplog.text}"


def test_no_part_of_a_password_with_a_comma_is_repeated(tmp_path):
    (path := tmp_path / "seeds.csv").write_text(f"url,login,priority\n{A},open,sesame")
    with pytest.raises(ForagerError, match="has a login that"):
        read_seed_file(path)


@pytest.mark.parametrize("login", ["A_LOGIN", "my_login", "$my_login", "$NOT_SET_HERE", "${NOT_SET_HERE}"])
def test_a_variable_is_set_or_marked(tmp_path, login):
    (path := tmp_path / "seeds.csv").write_text(f"url,login\n{A},{login}")
    assert read_seed_file(path) == [Seed(A, login=login.strip("${}"))]


JOINED = {
    "a comma": (f"{A},{B}", [A, B]),
    "a comma and a space": (f"{A}, {B}", [A, B]),
    "a semicolon": (f"{A};{B}", [A, B]),
    "after a bare host": (f"https://a.test,{B}", [A, B]),
    "three, one with a comma of its own": (f"{A}?p=1,2,{B},{A}", [f"{A}?p=1,2", B, A]),
    "www": (f"{A},www.b.test", [A, "http://www.b.test/"]),
    "hosts": ("a.test,b.test/x", ["http://a.test/", B]),
    "paths without a scheme": ("a.test/x,b.test/x", ["http://a.test/x", B]),
    "a host after a slash": (f"{A},b.test", [A, "http://b.test/"]),
    "a file's name with a comma": (f"{A}smith,john.html", [f"{A}smith,john.html"]),
    "a place on a map": (f"{A}@52.5,13.4/x", [f"{A}@52.5,13.4/x"]),
    "hosts that are a parameter's value": (f"{A}?of=a.test/,b.test/", [f"{A}?of=a.test/,b.test/"]),
    "URLs that are a parameter's value": (f"{A}?of={A},{B}", [f"{A}?of={A},{B}"]),
}


@pytest.mark.parametrize(("text", "urls"), JOINED.values(), ids=JOINED)
def test_joined_urls(tmp_path, text, urls):
    (tmp_path / "seeds.txt").write_text(f"{text} 7\n")
    book = workbook(tmp_path / "seeds.xlsx", {"List": [["URL", "Priority"], [text, 7]]})
    assert priorities(tmp_path / "seeds.txt") == priorities(book) == dict.fromkeys(urls, 7)
    assert list(priorities(text)) == urls


def linked_workbook(path, rows):
    """A pair is a cell's text and its link."""
    book = openpyxl.Workbook()
    for number, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            cell = book.active.cell(number, column)
            text, cell.hyperlink = value if isinstance(value, tuple) else (value, None)
            cell.value = text
    book.save(path)
    return path


LINKED = {
    "a name": [["URL"], [("The B", B)]],
    "no header": [[("The B", B)]],
    "a label that could be a header": [["Name", "Link"], ["The B", ("Link", B)]],
    "such a label, and no header": [[("Homepage", B)]],
    "a label that could be a comment": [["URL"], [("#1", B)]],
    "only the host is shown": [["URL"], [("b.test", B)]],
    "a shortened URL is shown": [["URL"], [("http://b.te…", B)]],
    "a URL typed over an old link": [["URL"], [(B, A)]],
    "links in a title and in other columns": [[("Ours", A)], ["Name", "URL"], [("The B", A), B]],
    "a link in a cell that was emptied": [["URL"], [B], [(None, A)]],
    "a link to a file": [["URL"], [("b.test/x", "notes.docx")]],
    "a formula": [["URL"], [f'=HYPERLINK("{B}","The B")']],
    "a formula alone": [[f'=hyperlink("{B}")']],
    "a formula of cells": [["Name", "URL"], ["b.test", '=HYPERLINK("http://" & $A2 & "/x", A2)']],
}


@pytest.mark.parametrize("rows", LINKED.values(), ids=LINKED)
def test_a_cell_with_a_link(tmp_path, rows):
    assert priorities(linked_workbook(tmp_path / "seeds.xlsx", rows)) == {B: 0}


def test_a_link_to_a_route_as_excel_saves_it(tmp_path):
    link = Hyperlink("A2", target=B, location="/guide")
    assert priorities(linked_workbook(tmp_path / "seeds.xlsx", [["URL"], [("The B", link)]])) == {
        f"{B}#/guide": 0
    }


def test_a_formula_that_was_saved_with_its_label(tmp_path):
    made = linked_workbook(tmp_path / "made.xlsx", [["URL"], [f'=HYPERLINK("{B}","a.test")']])
    with ZipFile(made) as book, ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in book.namelist():
            part = book.read(name).replace(b'<c r="A2">', b'<c r="A2" t="str">')
            saved.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>a.test</v>", part))
    assert openpyxl.load_workbook(tmp_path / "saved.xlsx", data_only=True).active["A2"].value == "a.test"
    assert priorities(tmp_path / "saved.xlsx") == {B: 0}


def test_a_link_that_cannot_be_worked_out_is_refused(tmp_path):
    rows = [["URL"], [A], ['=HYPERLINK(LOWER(C3),"b.test")']]
    with pytest.raises(ForagerError, match=r"Row 3 of .*HYPERLINK"):
        read_seed_file(linked_workbook(tmp_path / "seeds.xlsx", rows))
