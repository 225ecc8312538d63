import pytest
from scrapy.http import HtmlResponse, Response

from scrapy_forager import ForagerError, read
from support.sites import page, prose

URL = "http://a.test/dir/page"
HTML = page("Café", "other", head='<meta charset="cp1252">')
SOURCES = {
    "text": (HTML, URL),
    "bytes": (HTML.encode("cp1252"), URL),
    "a response": (HtmlResponse(URL, body=HTML.encode("cp1252"), headers={"Content-Type": "text/html"}),),
    "a response without headers": (HtmlResponse(URL, body=HTML, encoding="utf-8"),),
}


@pytest.mark.parametrize("arguments", SOURCES.values(), ids=SOURCES)
def test_one_page(arguments):
    one = read(*arguments)
    assert (one.url, one.title, one.text, one["language"]) == (URL, "Café", f"Café\n{prose('Café')}", "en")
    assert one.markdown.startswith("# Café\n")
    assert one.links == [{"url": "http://a.test/dir/other", "text": "link", "in_content": False}]
    assert one.html == HTML


BAD = {
    "no address": (("<p>a",), "needs an http or https URL"),
    "a path for an address": (("<p>a", "page.html"), "not 'page.html'"),
    "no HTML": ((3, URL), "not int"),
    "a picture": ((Response(URL, body=b"GIF89a", headers={"Content-Type": "image/gif"}),), "neither HTML"),
}


@pytest.mark.parametrize(("arguments", "message"), BAD.values(), ids=BAD)
def test_bad_input(arguments, message):
    with pytest.raises(ForagerError, match=message):
        read(*arguments)
