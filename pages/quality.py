"""What a page is worth: a score, and a fault if it is empty or cheats.

A page with a fault is withheld, so each fault needs evidence that honest pages do not give. Shortness is
none, and neither is being hidden or being all links.
"""

import re
from math import log1p
from typing import NamedTuple

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages.cheating import cheat_in
from scrapy_forager.pages.document import Page

SHELL = Reason(Code.THIN, "the page is a shell that only scripts fill")

# In characters.
_FULL_LENGTH = 3000
_PLACEHOLDER_LENGTH = 300

_PLACES_FOR_CONTENT = "main, [role=main], #main, #content"
_MOUNTS = ":is(div[id], app-root, router-outlet, [ng-view], [ui-view]):empty"
_FRAME, _ABOVE_FOOTER = "header, nav, footer, aside, form", ":has(~ footer, ~ * footer)"
_MOST_PLACES = 10
_MEDIA = (
    "img:not([width='0'], [width='1']), svg, video, audio, object, embed, frame, iframe, "
    "input:not([type=hidden]), select, textarea"
)
_LOADING = re.compile(
    r"(?:loading(?: \w+)?|please wait|(?:正在)?(?:加载|載入)中?|読み込み中|загрузка"
    r"|chargement|cargando|carregando|wird geladen)\W*",
    re.IGNORECASE,
)
_SCRIPTS = re.compile(r"javascript|\bjs\b|脚本", re.IGNORECASE)
_ASKS_FOR_SCRIPTS = re.compile(r"(?:enable|turn on|requires?|启用|开启) ?javascript", re.IGNORECASE)


class Assessment(NamedTuple):
    score: float  # from 0 to 1
    fault: Reason | None


def assess(page: Page) -> Assessment:
    if fault := thinness(page):
        return Assessment(0.0, fault)
    if cheat := cheat_in(page):
        return Assessment(0.0, Reason(Code.CHEATING, cheat))
    return Assessment(_score(page), None)


def thinness(page: Page) -> Reason | None:
    return Reason(Code.THIN, lack) if (lack := _lack_in(page)) else None


def _lack_in(page: Page) -> str | None:
    if not page.text and not page.select(_MEDIA):
        blank = True
    elif page.body.only_frame:
        # A menu may be all that a page has to say, unless it has a place for more.
        boxes = page.select(_PLACES_FOR_CONTENT)[:_MOST_PLACES]
        blank = bool(boxes) and not any(box.text.strip() or box.select_one(_MEDIA) for box in boxes)
        blank = blank or (not boxes and _has_mount(page))
    else:
        blank = _is_placeholder(page) and not page.select(_MEDIA)
    if not blank:
        return None
    if page.rendered:
        return "the page stays empty in a browser"
    return SHELL.particulars if page.has_scripts else "the page is empty"


def _has_mount(page: Page) -> bool:
    """Whether an empty element between the menu and the footer waits for scripts that have not run."""
    if page.rendered or not page.has_scripts:
        return False
    boxes = page.select(_MOUNTS)[:_MOST_PLACES]
    return any(box.closest(_ABOVE_FOOTER) and not box.closest(_FRAME) for box in boxes)


def _is_placeholder(page: Page) -> bool:
    """Whether the text only stands in for what scripts will bring."""
    if len(page.text) > _PLACEHOLDER_LENGTH or not page.has_scripts:
        return False
    shown = page.body.text
    if page.body.from_noscript:
        return bool(_SCRIPTS.search(shown))
    if (page.body.layout.unlinked < page.body.layout.sizes)[page.body.kept].any():
        return False
    return bool(_LOADING.fullmatch(shown) or ("\n" not in shown and _ASKS_FOR_SCRIPTS.search(shown)))


def _score(page: Page) -> float:
    """Mostly the amount of text outside links, with less for each further word."""
    length = len(page.text)
    prose = min(sum(map(len, page.prose)), length)
    amount = min(log1p(prose / 100) / log1p(_FULL_LENGTH / 100), 1)
    return round(0.05 + 0.65 * amount + 0.2 * prose / max(length, 1) + 0.1 * bool(page.title), 3)
