"""Which of a result page's links turn its pages, and which only ask its form in another way."""

import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import parse_qs

from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.forms.model import Form
from scrapy_forager.pages.urls import origin_of, resolve

_ONWARD = re.compile(
    r"[\s›»>→]*(?:(?:next|more|older|last|weiter|nächste|suivante?|siguiente|próxima|далее|следующая)"
    r"(?: (?:page|results|seite|\d+))?|下一?[页頁]|[末尾][页頁]|次へ|次のページ|다음|[›»>→])[\s›»>→]*",
    re.IGNORECASE,
)
_BACK = re.compile(
    r"(?:[\s‹«<←]|\b1\b|prev(?:ious)?|first|newer|page|zurück|précédente?|anterior|назад|上一?[页頁]|首[页頁]|前へ|이전)+",
    re.IGNORECASE,
)
_PAGE_PARAMETER = re.compile(
    r"_?(?:p|pg|pn|paged?|page_?(?:no|num|number|index)|start|offset|skip|next|cursor|after|seite|pagina)",
    re.IGNORECASE,
)
_PAGE_IN_PATH = re.compile(r"/(?:page|p)[-_/]?\d+/?$")


class Turns(NamedTuple):
    onward: list[str]  # further pages of the same query
    variants: list[str]  # the way back, and other choices from the form's menus


def turns_on(page: Page, form: Form) -> Turns:
    path, asked = _parts(page.url, form)
    menus = {field.name for field in form.inputs if field.is_menu}
    varied = {field.name for field in form.varied}
    defaults = {field.name: [value for value in field.options[0] if value] for field in form.inputs}
    hrefs = (link.attr("href") or "" for link in page.select("[rel~=next]"))
    stated = {resolve(href, page.base_url, page.encoding) for href in hrefs}
    turns, labels = Turns([], []), Counter(page.anchors.values())
    for url in page.links:
        if url == page.url or origin_of(url) != origin_of(page.url):
            continue
        anchor, (other_path, other) = page.anchors.get(url, ""), _parts(url, form)
        changed = {
            name
            for name in asked.keys() | other.keys()
            if asked.get(name, defaults.get(name)) != other.get(name, defaults.get(name))
        }
        paging = {name for name in changed - varied if _PAGE_PARAMETER.fullmatch(name)}
        if url in stated or _ONWARD.fullmatch(anchor):
            # Each row may have a "more" of its own.
            if url in stated or labels[anchor] == 1:
                turns.onward.append(url)
        elif other_path != path:
            continue
        elif (_BACK.fullmatch(anchor) and changed == paging) or (
            changed & menus and changed - paging <= menus
        ):
            turns.variants.append(url)
        elif changed & varied or any(name.lower().endswith("id") for name in changed):
            continue
        elif _PAGE_IN_PATH.search(url.partition("?")[0]) or (changed and anchor.partition(" ")[0].isdigit()):
            turns.onward.append(url)
        elif changed == paging:
            is_first = all(other.get(name) in (None, ["0"], ["1"]) for name in paging)
            (turns.variants if is_first else turns.onward).append(url)
    return turns


def _parts(url: str, form: Form) -> tuple[str, dict[str, list[str]]]:
    path, _, query = without_tracking(url).partition("?")
    return _PAGE_IN_PATH.sub("", path).removesuffix("/"), parse_qs(query, encoding=form.encoding)
