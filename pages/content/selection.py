"""Which lines are the page's own: those that the model chooses, and those that structure guarantees.

The model learned from labels that leave out much that a reader would miss, so the rules mostly add to it.
"""

import re
from itertools import islice

import numpy as np

from scrapy_forager.pages.content.features import Features
from scrapy_forager.pages.content.model import Model
from scrapy_forager.pages.content.plain import PlainPage
from scrapy_forager.pages.layout import Kind, Mask, Numbers, innermost
from scrapy_forager.pages.parsing import Element

_PLAIN_PLACES = 16  # one in twenty of the pages that the model learned from has so few
_CAUTION = 1.3  # the rules add to the model's choice, so it may be the more sparing
_NEARLY_ALL = 0.8
_MOSTLY_TEXT = 0.75  # the share of a box that is outside links
_LISTED = 0.6
_LEAST_ENTRIES = 2
_LABEL = 40  # characters
_USER_NAME = re.compile(r"[\w.-]+", re.ASCII)  # a post of a thread may be headed by one
_ANCHORS = 4  # a section's id is on it, or on one of its first elements
_OFFER_LINES = 6
_PRICE_REACH = 25  # lines after the headline
_LANDMARKS = Kind.NAV | Kind.FOOTER | Kind.DIALOG


def select(features: Features, model: Model) -> Mask:
    if (sections := _sections_of_manual(features)) is not None:
        return sections
    layout, names = features.layout, model.names(features)
    if features.variety <= _PLAIN_PLACES:
        kept = PlainPage(features, names).own_lines()
    else:
        kept = likeliest(model.chances(features, names) ** _CAUTION, layout.sizes)
        kept |= _rest_of_body(features, kept)
    # A hidden copy of a line is there for screens of another size.
    kept &= ~(
        layout.within(Kind.HIDDEN) & features.is_copy & kept[features.originals] & (layout.sizes > _LABEL)
    )
    if features.headline is not None:
        kept |= _offer(features, features.headline)
        kept[features.headline] = True
    return kept


def likeliest(chances: Numbers, sizes: Numbers) -> Mask:
    """The lines that give the best expected F1. The less sure the model is of a page, the more it keeps."""
    order = np.argsort(-chances)
    found = (chances * sizes)[order].cumsum()
    likely: Mask = chances >= (found / (sizes[order].cumsum() + found[-1])).max()
    return likely


def _sections_of_manual(features: Features) -> Mask | None:
    """Sphinx puts a document in sections whose headings link to them. Such a page needs no guess."""
    layout = features.layout
    sections = layout.are(Kind.SECTION)
    if features.headline is None or not (headed := sections & features.has_headline).any():
        return None
    first = int(headed.argmax())
    headline = layout.elements[layout.owners[features.headline]]
    anchors = islice(layout.elements[first].iter_elements(include_self=True), _ANCHORS)
    targets = {f"#{name}" for anchor in anchors if (name := anchor.attr("id"))}
    if targets.isdisjoint(link.attr("href") for link in headline.iter_elements("a")):
        return None
    return layout.lines_of(sections & (layout.parents == layout.parents[first]))


def _rest_of_body(features: Features, kept: Mask) -> Mask:
    """What stands among the body's own boxes and does not look like frame, whatever it is called."""
    layout = features.layout
    held = layout.totals(layout.sizes * kept)
    body = innermost(held >= _NEARLY_ALL * held[0])
    if not body:
        return kept
    is_inner = layout.inherited(np.arange(len(held)) == body, np.logical_or)
    is_inner[body] = False
    is_text = (features.box_unlinked >= _MOSTLY_TEXT * features.box_sizes) & (features.fields == 0)
    # Text beside a picture is a caption, a teaser or an author's card, and is left to the model.
    is_text &= features.images == 0
    firsts, stops = layout.firsts, layout.stops
    is_part = (layout.parents == body) & (firsts >= kept.argmax())
    # Where the body is kept nearly whole, so are its paragraphs and lists, even those that are all links.
    is_document = held[body] >= _MOSTLY_TEXT * features.box_sizes[body]
    is_written = (
        layout.are(Kind.PARAGRAPH | Kind.LIST | Kind.HEADING | Kind.QUOTE | Kind.SECTION) & is_document
    )
    is_amid = stops <= len(kept) - kept[::-1].argmax()
    parts = is_part & ((is_text & (held == 0)) | (is_written & (is_text | is_amid)))
    parts |= is_inner & (layout.are(Kind.CODE | Kind.CONTENTS) | (layout.are(Kind.TABLE) & is_text))
    frame = is_inner & layout.are(_LANDMARKS | Kind.FORM | Kind.HEADER | Kind.FIGURE | Kind.ASIDE)
    rest: Mask = layout.lines_of(parts) & ~layout.lines_of(frame) & (~features.is_copy | is_document)
    return rest


def is_listing(features: Features, kept: Mask, model: Model) -> bool:
    layout = features.layout
    first, last = kept.nonzero()[0][[0, -1]]
    if (layout.unlinked < layout.sizes)[first : last + 1].sum() < _LEAST_ENTRIES:
        return False
    # An archive that shows its posts in full reads like an article, but each has a linked title.
    titles = layout.within(Kind.TITLE | Kind.HEADING) & layout.mostly_link & ~features.is_copy
    for at in titles.nonzero()[0].tolist():
        titles[at] = _leads_away(layout.elements[layout.owners[at]]) and not _USER_NAME.fullmatch(
            layout.lines[at]
        )
    entries = (features.repeats > 1) & (layout.totals(titles) == 1)
    entries &= np.bincount(layout.parents, entries, len(entries))[layout.parents] * 2 > features.repeats
    sizes = layout.sizes * kept
    if sizes @ (layout.lines_of(entries) | layout.mostly_link) > _LISTED * sizes.sum():
        return True
    return bool(model.listing(features.of_page(kept))[0] > _LISTED)


def _leads_away(heading: Element) -> bool:
    link = heading.select_one("a[href]") or heading.closest("a[href]")
    return link is not None and "#" not in (link.attr("href") or "")


def _offer(features: Features, headline: int) -> Mask:
    """The first price after the headline, and the few labels in its box, such as "Sold out"."""
    layout, offer = features.layout, np.zeros_like(features.has_price)
    labels = (layout.sizes <= _LABEL) & ~layout.within(_LANDMARKS | Kind.HIDDEN)
    prices = (features.has_price & labels & ~layout.mostly_link)[headline:][:_PRICE_REACH]
    if prices.any():
        at = headline + prices.argmax()
        small = (layout.firsts <= at) & (at < layout.stops) & (layout.stops - layout.firsts <= _OFFER_LINES)
        offer = layout.lines_in(int(small.argmax())) & labels if small.any() else offer
        offer[at] = True
    return offer
