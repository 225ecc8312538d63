import pytest

from scrapy_forager.policies.duplicates.views import are_views

ADDRESSES = {
    "a view as a switch": ("/story/7", "/story/7?print=1", True),
    "another switch": ("/coat/7", "/coat/7?sold=1", False),
    "another switch without a value": ("/show?id=7", "/show?id=7&cancelled", False),
    "a view as a value": ("/story", "/story?view=print", True),
    "a view as a segment": ("/story", "/story/Drucken/", True),
    "a view in a file's name": ("/story7.html", "/story7_print.html", True),
    "a view in the place of a folder": ("/story/7", "/print/7", True),
    "the view of another page": ("/story/7", "/print/8", False),
    "two print views": ("/print/north", "/print/south", False),
    "a word that only begins alike": ("/sunset", "/prints/sunset", False),
    "neighbours": ("/well/1", "/well/2", False),
    "a variant": ("/coat", "/coat?colour=red", False),
    "a variant as a segment": ("/coat", "/coat/red", False),
    "a later page": ("/thread/7", "/thread/7?page=2", False),
    "a switch on another page": ("/north", "/south?print=1", False),
    "two items of one page": ("/list", "/list", False),
}


@pytest.mark.parametrize(("a", "b", "expected"), ADDRESSES.values(), ids=ADDRESSES)
def test_views(a, b, expected):
    a, b = f"https://a.test{a}", f"https://a.test{b}"
    assert are_views(a, b) is are_views(b, a) is expected
