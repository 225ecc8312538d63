"""What hints at the work of a page's scripts. Pages with the same traits tend to need a browser alike."""

import re
from itertools import islice

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.parsing import Element
from scrapy_forager.pages.redirects import is_brief
from scrapy_forager.pages.urls import key_of

_CALLED = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*+(?=\()")
_NUMBER = re.compile(r"\d+")
_PLACES = ":is(div, section, main, article, ul, ol, tbody):empty"
_MOST_OF_A_KIND, _SCRIPT_READ = 50, 4_000


def traits_of(page: Page) -> frozenset[int]:
    """The scripts that it loads, the functions that its own call, and the places that it leaves empty."""
    if not page.has_scripts:
        return frozenset()
    loaded = ((script.attr("src") or "").partition("?")[0] for script in page.select("script[src]"))
    files = (source.rpartition("/")[2] for source in loaded)
    calls = (" ".join(sorted(set(_CALLED.findall(script, 0, _SCRIPT_READ)))) for script in page.scripts)
    places = map(_name_of, page.select(_PLACES))
    traits = [trait for kind in (files, calls, places) for trait in islice(kind, _MOST_OF_A_KIND)]
    if is_brief(page.text):
        traits.append("little text" if page.text else "no text")
    return frozenset(key_of(trait.encode(errors="replace")) for trait in traits)


def _name_of(place: Element) -> str:
    """What a script could find it by."""
    return _NUMBER.sub("", " ".join([place.attr("id") or place.attr("class") or "", *place.attrs]))
