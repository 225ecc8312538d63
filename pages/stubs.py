"""Whether a page that sends its reader elsewhere holds anything else. In doubt, it does."""

import re

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.redirects import is_brief
from scrapy_forager.pages.urls import resolve

_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s+|(?<=[。！？])")
_OF_LEAVING = re.compile(
    r"redire[ckz]|redirig|reindirizz|weiter(?:ge)?leit|doorgestuurd|omdirig|przekierow|перенаправ|переадрес"
    r"|跳转|重定向|リダイレクト|転送"
    r"|\b(?:(?:has|have|page|object) moved|moved (?:to|here|permanently)|be(?:ing)? forwarded|please wait"
    r"|(?:just a|one) moment|click here|your bookmarks?)\b"
    r"|^\W*(?:moved|moving|forwarding|loading)\W*$|^\W*\w+(?:\.\.\.|…)$",
    re.IGNORECASE,
)
_DATA = 'script[type*="json" i]'
_WORDLESS_CONTENT = "img, video, audio, iframe, object, embed, form"


def only_leads_to(page: Page, target: str) -> bool:
    """Size alone does not tell: a name and a price are as short as "You are being redirected"."""
    if not is_brief(page.text) or page.excess or page.select(_DATA):
        return False
    address = resolve(target) or target
    if not page.text:
        return page.links.keys() <= {address} and not page.select(_WORDLESS_CONTENT)
    pointers = [address, *page.labels.get(address, ())]
    return all(
        _OF_LEAVING.search(sentence) or any(words and words in sentence for words in pointers)
        for sentence in _SENTENCE_END.split(page.text)
        if any(map(str.isalnum, sentence))
    )
