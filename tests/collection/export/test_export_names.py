import re
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scrapy_forager.collection.export.names import file_name

NAMES = {
    "a plain URL": ("https://a.test/docs/intro.html", "a.test/docs/intro.html.md"),
    "a folder": ("https://a.test/docs/", "a.test/docs/index.md"),
    "a page called index": ("https://a.test/docs/index", "a.test/docs/index~.md"),
    "http": ("http://a.test/a", "a.test/a~.md"),
    "a port": ("https://a.test:8443/a", "a.test-8443/a~.md"),
    "a query": ("https://a.test/?p=1", "a.test/index-p-1~.md"),
    "a route": ("https://a.test/#/guide", "a.test/index-guide~.md"),
    "capitals": ("https://a.test/Wiki/A", "a.test/wiki/a~.md"),
    "another script": ("https://a.test/%D0%BC%D0%B8%D1%80", "a.test/мир~.md"),
    "a folder named like a file": ("https://a.test/a.md/b", "a.test/a-md/b~.md"),
    "dots and encoded slashes": ("https://a.test/../..%2f..%5cx", "a.test/_/x~.md"),
    "a device": ("https://con.test/NUL.txt", "_con.test/_nul.txt~.md"),
    "a hidden file": ("https://a.test/.git/config", "a.test/git/config~.md"),
}


@pytest.mark.parametrize(("url", "expected"), NAMES.values(), ids=NAMES)
def test_name(url, expected):
    assert re.sub(r"~\w{16}", "~", file_name(url)) == expected


def test_a_name_stays_from_release_to_release():
    assert file_name("http://a.test/a") == "a.test/a~shagqhxs7w7jkh4f.md"


PIECES = [
    *"///aA.~?#\\: é",
    "e\u0301",
    "..",
    "%2F",
    "%00",
    "%FF",
    ".md",
    "-md",
    "index",
    "con",
    "COM¹",
    "語" * 40,
]
URLS = st.builds(
    "{}://{}/{}".format,
    st.sampled_from(["https", "http"]),
    st.sampled_from(["a.md", "a.md:80", "a.md-80", "a.md.", "[::1]", "aux"]),
    st.lists(st.sampled_from(PIECES), max_size=12).map("".join),
)


@settings(max_examples=30)
@given(st.sets(URLS, min_size=10, max_size=40))
def test_names_are_portable_and_never_meet(urls):
    names = {normalize("NFD", file_name(url)).casefold() for url in urls}
    assert len(names) == len(urls)
    assert not any(other.startswith(f"{name}/") for name in names for other in names)
    for name in map(file_name, urls):
        assert len(name.encode()) <= 201
        for part in name.split("/"):
            assert not re.search(r'^$|^[.-]|[. ]$|[\x00-\x20<>:"\\|?*]|^(con|aux|com[1¹])(\.|$)', part, re.I)
