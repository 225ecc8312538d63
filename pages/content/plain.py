"""The reading of a plain page, whose structure is too simple for the model to have met its like.

All is kept but what shows itself to be frame. Inside the content, a name counts only against a box of links.
"""

import numpy as np

from scrapy_forager.pages.content.features import Features
from scrapy_forager.pages.layout import Kind, Mask, Numbers, innermost

FRAME_NAME = -0.1  # a score of class names
_PARAGRAPH = 80  # characters
_SEVERAL = 3
_LITTLE, _MOST = 0.1, 0.5


class PlainPage:
    def __init__(self, features: Features, names: Numbers) -> None:
        self._features = features
        self._layout = layout = features.layout
        self._start = features.headline or 0
        self._is_headline = (np.arange(len(layout.lines)) == self._start) & (features.headline is not None)
        self._is_headed = features.has_headline & (features.headline is not None)
        self._is_links = features.box_unlinked * 2 < features.box_sizes
        self._links = layout.mostly_link & (layout.unlinked < _PARAGRAPH) & ~self._is_headline
        self._has_lines = layout.stops - layout.firsts > 1
        self._names = names

    def own_lines(self) -> Mask:
        layout, own = self._layout, ~self._landmarks()
        if not own.any():
            return ~own
        if (
            own[:-1].any()
            and "©" in layout.lines[-1][:_PARAGRAPH]
            and not layout.within(Kind.MAIN | Kind.CODE)[-1]
        ):
            own[-1] = False
        # Prose weighs most, but a listing has only its links to show.
        weights = layout.totals((self._features.prose + layout.sizes / 10) * (own & ~self._is_headline))
        shares = weights / max(weights[0], 1e-9)
        is_named = (self._names < FRAME_NAME) & ~layout.are(Kind.SECTION | Kind.CONTENTS | Kind.CODE)
        is_named &= ~(self._is_headed & (shares > _LITTLE))
        is_named[0] = False
        is_declared = layout.are(Kind.MAIN) | (layout.are(Kind.ARTICLE) & (self._features.repeats == 1))
        is_declared &= (shares > _MOST) | (self._is_headed & (shares > 0))
        if is_declared.any():
            own &= layout.lines_in(int(is_declared.argmax()))
            menus = is_named & self._is_links & (shares < _MOST) & (self._features.repeats < _SEVERAL)
            own[layout.lines_of(menus) & self._links] = False
            return own
        return self._without_surroundings(self._without_named(own, is_named))

    def _landmarks(self) -> Mask:
        """The lines that HTML calls frame. The header or footer of a post or a card is none."""
        layout, is_links = self._layout, self._is_links
        holders = Kind.MAIN | Kind.ARTICLE | Kind.SECTION | Kind.QUOTE | Kind.FIGURE
        alike = self._features.repeats[layout.parents]
        in_content = layout.inherited(layout.are(holders), np.logical_or) | (alike >= _SEVERAL)
        is_edge = layout.are(Kind.HEADER | Kind.FOOTER | Kind.ASIDE) & (
            ~in_content | (is_links & (alike == 1))
        )
        is_frame = layout.are(Kind.NAV | Kind.DIALOG) | is_edge
        frame = layout.lines_of(is_frame) & ~layout.within(Kind.CONTENTS)
        if (frame | self._is_headline).all():  # an aside that is all the page has to say is its content
            return layout.lines_of(is_frame & ~layout.are(Kind.ASIDE))
        return frame

    def _without_named(self, own: Mask, is_named: Mask) -> Mask:
        """Names count at a page's edges. Several boxes alike are posts or offers, whatever their name."""
        layout = self._layout
        is_entry = (self._features.repeats >= _SEVERAL) & self._has_lines
        in_entry = layout.inherited(is_entry, np.logical_or) & ~(is_entry & self._is_links)
        headline_box = innermost(self._is_headed & self._has_lines)
        is_inside = (layout.parents == headline_box) & (headline_box > 0) & ~self._is_links
        rest = own & ~layout.lines_of(is_named & ~in_entry & ~is_inside)
        if not (rest & ~self._is_headline & ~(self._links & (layout.sizes < _PARAGRAPH / 4))).any():
            return own
        inside = _amid(rest & ~self._links) & ~layout.lines_of(is_named & self._is_links)
        return own & (rest | inside)

    def _without_surroundings(self, own: Mask) -> Mask:
        """Around an article nothing stays. Around a product or a short notice, only links go."""
        layout, links = self._layout, self._links & own
        own = own.copy()
        own[: self._start] &= ~links[: self._start]
        words = layout.sizes * (own & ~links)
        if layout.sizes @ (links & own) > words.sum():
            return own
        held = layout.totals(self._features.prose * (own & ~links))
        content = layout.lines_in(innermost((held >= _MOST * held[0]) & self._is_headed))
        in_section = layout.within(Kind.SECTION | Kind.CONTENTS)
        if (words[content] >= _PARAGRAPH).sum() >= _SEVERAL and not (self._features.has_price & own).any():
            own &= content | in_section
        # Links are the content's own amid its text or in its box, and so is a button beside a price.
        is_menu = self._is_links & self._has_lines & (layout.parents == 0)
        is_button = (self._features.fields[layout.owners] > 0) & self._features.has_price.any()
        stray = layout.lines_of(is_menu) & ~_amid(
            own & ~links & ~self._is_headline & (words >= _PARAGRAPH / 2)
        )
        kept: Mask = own & ~(links & (stray | ~content) & ~in_section & ~is_button)
        return kept


def _amid(lines: Mask) -> Mask:
    """The lines from the first of these to the last."""
    between: Mask = np.logical_or.accumulate(lines) & np.logical_or.accumulate(lines[::-1])[::-1]
    return between
