import pytest

from scrapy_forager.errors import ForagerError
from scrapy_forager.options.cookies import read_cookies
from scrapy_forager.options.sites import Sites

LINE = "example.com\tFALSE\t/\tFALSE\t2000\tsid\tSECRET"
FILES = {
    "with the header": f"# Netscape HTTP Cookie File\n\n{LINE}\n".encode(),
    "without it": LINE.encode(),
    "HttpOnly": f"#HttpOnly_{LINE}".encode(),
    "a session cookie": LINE.replace("2000", "0").encode(),
    "no expiry": LINE.replace("2000", "").encode(),
    "an expiry with a fraction": LINE.replace("2000", "2000.25").encode(),
    "a BOM and CRLF": f"{LINE}\r\n".encode("utf-8-sig"),
    "UTF-16": f"# Cookies\r\n{LINE}\r\n".encode("utf-16"),
    "spaces for tabs": LINE.expandtabs().encode(),
    "wget's port": LINE.replace(".com", ".com:8080").encode(),
    "other sites' cookies": f"{LINE}\nnot{LINE}\nodd.org\tFALSE\t/\tFALSE\t0\t\t".encode(),
    "another site's with a space in its name": f"{LINE}\nnot{LINE.replace('sid', 'a b')}".encode(),
    "beside an expired one": f"{LINE}\n{LINE.replace('2000', '5').replace('sid', 'old')}".encode(),
}
BAD = {
    "JSON": ('[{"name": "sid", "value": "SECRET"}]', "Line 1 should"),
    "a header's value": ("sid=SECRET", "Line 1 should"),
    "a line that is cut": (f"{LINE}\nexample.com\tSECRET", "Line 2 should"),
    "empty": ("", "no cookie for that site"),
    "another site's": (f"not{LINE}", "no cookie for that site"),
    "expired": (LINE.replace("2000", "5"), "only expired"),
    "missing": (None, "cannot be read"),
}


@pytest.mark.parametrize("data", FILES.values(), ids=FILES)
def test_a_file_is_read(data, tmp_path):
    (path := tmp_path / "cookies.txt").write_bytes(data)
    cookies = read_cookies(str(path), "example.com", 1000)
    assert [(one.domain, one.name, one.value) for one in cookies] == [("example.com", "sid", "SECRET")]


@pytest.mark.parametrize(("text", "said"), BAD.values(), ids=BAD)
def test_an_error_quotes_no_value(text, said, tmp_path):
    path = tmp_path / "cookies.txt"
    if text is not None:
        path.write_text(text)
    with pytest.raises(ForagerError, match=said) as error:
        read_cookies(str(path), "example.com", 1000)
    assert "SECRET" not in str(error.value)


@pytest.mark.parametrize("value", ["sid=SECRET", {"sid": "SECRET"}])
def test_cookies_in_place_of_a_path_are_not_quoted(value):
    with pytest.raises(ValueError, match=r"cookies must be the path of a cookies\.txt file$"):
        Sites({"example.com": {"cookies": value}})


def test_cookies_that_are_given_up_differ_from_none_named():
    sites = Sites({"a.test": {"cookies": None}, "b.test": {"delay": 1}})
    assert [rule.cookies for rule in sites] == [None, ""]
