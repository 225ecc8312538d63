import pytest
from scrapy.linkextractors import IGNORED_EXTENSIONS

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.media import FILE_ENDINGS, HTML, XHTML, content_type, page_type
from scrapy_forager.pages.xhtml import as_html

TYPES = {
    "plain": (["Text/HTML; charset=KOI8-R"], (HTML, "koi8-r")),
    "none": ([], ("", None)),
    "repeated": (["text/html, text/html"], (HTML, None)),
    "a repeat keeps the charset": (['text/html; charset="gbk"', "text/html"], (HTML, "gbk")),
    "the last holds": (["text/plain; charset=gbk", "text/html, */*"], (HTML, None)),
    "no semicolon": (["text/html charset=gbk"], (HTML, "gbk")),
    "a charset alone": (["charset=gbk"], ("", "gbk")),
}


@pytest.mark.parametrize(("values", "expected"), TYPES.values(), ids=TYPES)
def test_content_type(values, expected):
    assert content_type(values) == expected


STRICT = b'<?xml version="1.0"?><!DOCTYPE html PUBLIC "a" "b"><html xmlns="http://www.w3.org/1999/xhtml">'
BODIES = {
    "a stated type holds": (HTML, b"words", HTML),
    "no type": ("", b"\xef\xbb\xbf\n<!-- c --><HTML lang=en>", HTML),
    "no type, in UTF-16": ("", "<!doctype html>".encode("utf-16"), HTML),
    "no type, and XHTML": ("", STRICT, XHTML),
    "a type that says nothing": ("application/octet-stream", b"<head><title>", HTML),
    "XHTML as XML": ("application/xml", STRICT, XHTML),
    "other XML": ("text/xml", b"<table>", None),
    "a page's source as text": ("text/plain", b"<!doctype html>", None),
    "a script that writes markup": ("", b"document.write('<p>')", None),
    "a picture": ("", b'<?xml version="1.0"?><svg>', None),
}


@pytest.mark.parametrize(("stated", "body", "expected"), BODIES.values(), ids=BODIES)
def test_page_type(stated, body, expected):
    assert page_type(content_type([stated]), body) == expected


MARKUP = {
    "a script": '<script src="a.js"/>',
    "a title": "<title />",
    "a text area": "<textarea name='a>b'/>",
    "a frame": "<iframe/>",
    "a script that holds markup": "<script>//<![CDATA[\nwrite('<b/>')//]]></script>",
}


@pytest.mark.parametrize("markup", MARKUP.values(), ids=MARKUP)
def test_an_empty_element_of_xhtml_swallows_nothing(markup):
    page = Page(as_html(f'<html>{markup}<p><![CDATA[1 < 2]]></p><a href="/a"/></html>'), "http://a.test/")
    assert (page.text, list(page.links)) == ("1 < 2", ["http://a.test/a"])


def test_file_endings_are_those_that_scrapy_passes_over():
    assert sorted(FILE_ENDINGS) == sorted(f".{extension}" for extension in IGNORED_EXTENSIONS)
