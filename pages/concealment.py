"""The elements that a page's own styles keep from the eye. Linked style sheets are not fetched."""

import re
from functools import lru_cache

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.parsing import Element

# Each element that is looked at may hold the whole page.
_MOST_ELEMENTS = 20
_MOST_STYLES = 500
_STYLE_LENGTH = 400

# The parser copies an unclosed <b> or <a> into each later paragraph, and its style would be read each time.
_BOXES = ":is(div, p, span, section, ul, td, footer, aside, h1, h2, h3)"
_WHITE_FONT = "font:is([color=white i], [color='#fff' i], [color='#ffffff' i])"
_OUT_OF_SIGHT = re.compile(
    r"display:none|visibility:hidden|(?:left|top|text-indent):-\d{3}|(?:opacity|font-size|;height):0(?![.\d])"
    r"|font-size:1px|;color:transparent"
)
_INK = re.compile(r";color:([^;!]+)")
_PAPER = re.compile(r";background(?:-color)?:([^;!]+)")
_SIMPLE_SELECTOR = re.compile(r"[a-z]*[.#][A-Za-z_][\w-]{0,60}", re.ASCII)
_COLOURS = {"white": "#fff", "#ffffff": "#fff", "black": "#000", "#000000": "#000"}


def camouflaged(page: Page) -> list[Element]:
    """Elements whose text has the colour of their own background. No script or control reveals those."""
    if "background" not in page.html:
        return []
    styled = page.select(f"[style*=background]{_BOXES}")[:_MOST_STYLES]
    return [box for box in styled if _is_camouflage(_style_of(box))][:_MOST_ELEMENTS]


def concealed(page: Page) -> list[Element]:
    """Elements that are out of sight in any way, which tabs, menus and text for screen readers are too."""
    found = [box for box in page.select(f"[style]{_BOXES}")[:_MOST_STYLES] if _conceals(_style_of(box))]
    found += page.select(", ".join([f"[hidden]{_BOXES}", _WHITE_FONT, *_concealing_selectors(page)]))
    # The last ones, because menus come first and what is smuggled in is appended.
    return [box for box in found[-_MOST_ELEMENTS:] if not box.closest("nav, [role=tabpanel]")]


def _concealing_selectors(page: Page) -> list[str]:
    sheets = "".join(sheet.text for sheet in page.select("style")[:_MOST_ELEMENTS])
    rules = (rule.rpartition("{") for rule in sheets.split("}", _MOST_STYLES)[:_MOST_STYLES])
    selectors = (
        selector.strip()
        for selectors, _, style in rules
        if _conceals(_tidy(style[:_STYLE_LENGTH]))
        for selector in selectors.split(",")
    )
    return list(filter(_SIMPLE_SELECTOR.fullmatch, selectors))[:_MOST_ELEMENTS]


def _style_of(box: Element) -> str:
    return _tidy((box.attr("style") or "")[:_STYLE_LENGTH])


@lru_cache(maxsize=1024)
def _tidy(style: str) -> str:
    return ";" + "".join(style.lower().split())


def _conceals(style: str) -> bool:
    return bool(_OUT_OF_SIGHT.search(style)) or _colour(_INK, style) == "#fff" or _is_camouflage(style)


def _is_camouflage(style: str) -> bool:
    ink = _colour(_INK, style)
    return ink is not None and (ink[0] == "#" or ink.startswith("rgb(")) and ink == _colour(_PAPER, style)


def _colour(pattern: re.Pattern[str], style: str) -> str | None:
    stated = pattern.findall(style)
    return _COLOURS.get(stated[-1], stated[-1]) if stated else None
