"""Which lines are the page's own: those that the model chooses, and those that structure guarantees.

The model learned from labels that leave out much that a reader would miss, so the rules mostly add to it.
"""

from typing import NamedTuple

import numpy as np

from scrapy_forager.pages.content.features import Features
from scrapy_forager.pages.content.plain import PlainPage
from scrapy_forager.pages.layout import Kind, Mask, Numbers, innermost

_PLAIN_PLACES = 16  # one in twenty of the pages that the model learned from has so few
_NEARLY_ALL = 0.8
_MOSTLY_TEXT = 0.75  # the share of a box that is outside links
_LABEL = 40  # characters
_OFFER_LINES = 6
_PRICE_REACH = 25  # lines after the headline
_LANDMARKS = Kind.NAV | Kind.FOOTER | Kind.DIALOG


class Judgement(NamedTuple):
    chances: Numbers  # that each line is content
    names: Numbers  # what the names of each box say: below zero for frame


def select(features: Features, judgement: Judgement) -> Mask:
    layout = features.layout
    kept = _likeliest(judgement.chances, layout.sizes)
    if features.variety <= _PLAIN_PLACES:
        kept = PlainPage(features, judgement.names).own_lines(kept)
    else:
        kept |= _rest_of_body(features, kept)
    # A hidden copy of a line is there for screens of another size.
    kept &= ~(layout.within(Kind.HIDDEN) & features.is_copy & kept[features.originals] & (layout.sizes > _LABEL))
    if features.headline is not None:
        kept |= _offer(features, features.headline)
        kept[features.headline] = True
    return kept


def _likeliest(chances: Numbers, sizes: Numbers) -> Mask:
    """The lines that give the best expected F1. The less sure the model is of a page, the more it keeps."""
    order = np.argsort(-chances)
    found = (chances * sizes)[order].cumsum()
    likely: Mask = chances >= (found / (sizes[order].cumsum() + found[-1])).max()
    return likely


def _rest_of_body(features: Features, kept: Mask) -> Mask:
    """What stands among the body's own boxes and does not look like frame, whatever it is called."""
    layout = features.layout
    held = layout.totals(layout.sizes * kept)
    body = innermost(held >= _NEARLY_ALL * held[0])
    if not body:
        return kept
    is_inner = layout.inherited(np.arange(len(held)) == body, np.logical_or)
    is_inner[body] = False
    is_part = layout.parents == body
    is_text = (features.box_unlinked >= _MOSTLY_TEXT * features.box_sizes) & (features.fields == 0)
    # A document's paragraphs, lists and sections are its own even if they are all links.
    is_written = layout.are(Kind.PARAGRAPH | Kind.LIST | Kind.HEADING | Kind.QUOTE)
    is_document = held[body] >= _MOSTLY_TEXT * features.box_sizes[body]
    parts = is_part & ((is_text & ((held == 0) | is_document)) | (is_written & is_document & WRITTEN))
    parts |= is_inner & (layout.are(Kind.CODE | Kind.CONTENTS) | (layout.are(Kind.TABLE) & is_text))
    frame = layout.lines_of(is_inner & layout.are(_LANDMARKS | Kind.FORM))
    return layout.lines_of(parts) & ~frame & (~features.is_copy | is_document)

WRITTEN = True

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
