"""Which lines are the page's own: those that the model chooses, and those that structure guarantees.

The model learned from labels that leave out much that a reader would miss, so the rules mostly add to it.
"""

import re
from itertools import islice

import numpy as np

from scrapy_forager.pages.content.features import Features
from scrapy_forager.pages.content.model import Model
from scrapy_forager.pages.content.plain import PlainPage
from scrapy_forager.pages.layout import Kind, Layout, Mask, Numbers, innermost
from scrapy_forager.pages.parsing import Element

_PLAIN_PLACES = 16  # one in twenty of the pages that the model learned from has so few
_CAUTION = 1.3  # the rules add to the model's choice, so it may be the more sparing
_NEARLY_ALL = 0.8
_MOSTLY_TEXT = 0.75  # the share of a box that is outside links
_MUCH = 0.1
_RUN = 3  # paragraphs
_FOLDED = 0.3
_LISTED = 0.6
_LEAST_ENTRIES = 2
_LABEL = 40  # characters
_USER_NAME = re.compile(r"[\w.-]+", re.ASCII)
_ANCHORS = 4  # a section's id is on it, or on one of its first elements
_OFFER_LINES = 6
_PRICE_REACH = 25  # lines after the headline
_LANDMARKS = Kind.NAV | Kind.FOOTER | Kind.DIALOG
_WRITTEN = Kind.PARAGRAPH | Kind.LIST | Kind.HEADING | Kind.QUOTE | Kind.SECTION


def select(features: Features, model: Model) -> Mask:
    if (sections := _sections_of_manual(features)) is not None:
        return sections
    layout, names = features.layout, model.names(features)
    if features.variety <= _PLAIN_PLACES:
        kept = PlainPage(features, names).own_lines()
    else:
        kept = likeliest(model.chances(features, names) ** _CAUTION, layout.sizes)
        kept |= _rest_of_body(features, kept)
    kept |= _inner_headings(layout, kept)
    # A hidden copy of a line is there for screens of another size.
    kept &= ~(
        layout.within(Kind.HIDDEN) & features.is_copy & kept[features.originals] & (layout.sizes > _LABEL)
    )
    if features.headline is not None:
        if features.has_price.any():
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
    layout, sizes = features.layout, features.box_sizes
    held = layout.totals(layout.sizes * kept)
    is_body = _bodies(features, kept, held)
    is_inner = layout.inherited(is_body, np.logical_or)[layout.parents]
    is_part = is_body[layout.parents] & (layout.firsts >= kept.argmax())
    is_amid = layout.stops <= len(kept) - kept[::-1].argmax()
    has_no_link = features.box_unlinked == sizes
    is_text = (features.box_unlinked >= _MOSTLY_TEXT * sizes) & (features.fields == 0)
    # Text beside a picture may be a caption, a teaser or an author's card. A headed passage is no caption,
    # and the other two lead somewhere.
    is_headed = layout.within(Kind.HEADING)[layout.firsts]
    is_text &= (features.images == 0) | (is_headed & (is_amid | has_no_link))
    # Where the body is kept nearly whole, so are its paragraphs and lists, even those that are all links.
    is_document = (held >= _MOSTLY_TEXT * sizes)[layout.parents]
    is_written = layout.are(_WRITTEN) & is_document & is_amid
    # A part that the model has split is made whole, but not a post, which has its author's card.
    is_post = (features.repeats > 1) & ~has_no_link & ~(is_headed & (features.images == 0))
    is_whole = (held == 0) | (is_document & ~is_post)
    parts = is_part & (is_written | _unfolds(features) | (is_text & is_whole))
    data = is_inner & (layout.are(Kind.CODE | Kind.CONTENTS) | (layout.are(Kind.TABLE) & is_text))
    frame = is_inner & layout.are(_LANDMARKS | Kind.FORM | Kind.HEADER | Kind.ASIDE)
    boxes = np.array([parts, is_inner & layout.are(Kind.FIGURE), data, frame, is_part & is_document])
    in_part, in_figure, in_data, in_frame, in_document = layout.lines_of(boxes)
    own: Mask = ((in_part & ~in_figure) | in_data) & ~in_frame & (~features.is_copy | in_document)
    return own


def _inner_headings(layout: Layout, kept: Mask) -> Mask:
    """Those between two kept lines of one box. Many a generator makes each a link to its own section."""
    around = layout.parents[layout.owners]
    inner = np.zeros_like(kept)
    inner[1:-1] = kept[:-2] & kept[2:] & (around[:-2] == around[1:-1]) & (around[2:] == around[1:-1])
    return inner & layout.within(Kind.HEADING)


def _bodies(features: Features, kept: Mask, held: Numbers) -> Mask:
    """The box around nearly all that is kept, and any in which much of it stands as a run of paragraphs."""
    layout = features.layout
    paragraphs = kept & layout.within(Kind.PARAGRAPH) & (layout.unlinked > _LABEL)
    around = layout.parents[layout.owners]
    bodies: Mask = np.bincount(around, layout.sizes * paragraphs, len(held)) > _MUCH * held[0]
    bodies &= np.bincount(around, paragraphs, len(held)) >= _RUN
    bodies[innermost(held >= _NEARLY_ALL * held[0])] = True
    bodies[0] = False
    return bodies


def _unfolds(features: Features) -> Mask:
    """The boxes of tabs and of folded answers. Their buttons are titles."""
    layout = features.layout
    folded = layout.totals(layout.unlinked * (layout.within(Kind.HIDDEN | Kind.FOLDED) & ~features.is_copy))
    unfolds: Mask = (folded > _LABEL) & (folded >= _FOLDED * features.box_sizes)
    return unfolds


def is_listing(features: Features, kept: Mask, model: Model) -> bool:
    layout = features.layout
    first, last = kept.nonzero()[0][[0, -1]]
    links = (layout.unlinked < layout.sizes)[first : last + 1].sum()
    if not links:
        return False
    # An archive that shows its posts in full reads like an article, but each has a linked title.
    titles = layout.within(Kind.TITLE | Kind.HEADING) & layout.mostly_link & ~features.is_copy
    for at in titles.nonzero()[0].tolist():
        titles[at] = _is_title(layout.elements[layout.owners[at]], layout.lines[at])
    is_titled = layout.totals(titles) == 1
    entries = (features.repeats > 1) & is_titled
    if features.headline is not None and not titles[features.headline]:
        entries &= ~features.has_headline  # that box is the page, whose linked title is in its frame
    entries &= np.bincount(layout.parents, entries, len(entries))[layout.parents] * 2 > features.repeats
    if features.headline is not None:  # an archive's last page may have one entry
        entries |= is_titled & layout.are(Kind.ARTICLE) & (layout.firsts > features.headline)
    sizes = layout.sizes * kept
    if links < _LEAST_ENTRIES and not entries.any():
        return False
    if sizes @ (layout.lines_of(entries) | layout.mostly_link) > _LISTED * sizes.sum():
        return True
    return bool(model.listing(features.of_page(kept))[0] > _LISTED)


def _is_title(heading: Element, text: str) -> bool:
    """Whether it names another page. A post of a thread may have its author's name in a minor heading."""
    if heading.tag not in ("h1", "h2") and _USER_NAME.fullmatch(text):
        return False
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
