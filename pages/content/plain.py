"""The reading of a plain page, whose structure is too simple for the model to have met its like.

All is kept but what shows itself to be frame. Inside the content, a name counts only against a box of links.
"""

import numpy as np

from scrapy_forager.pages.content.features import Features
from scrapy_forager.pages.layout import Kind, Mask, Numbers, innermost

_FRAME_NAME = -0.1  # a score of class names
_PARAGRAPH = 80  # characters
_SEVERAL = 3
_LITTLE, _MOST, _NEARLY_ALL = 0.1, 0.5, 0.8


class PlainPage:
    def __init__(self, features: Features, names: Numbers) -> None:
        self._features = features
        self._layout = layout = features.layout
        self._start = features.headline or 0
        self._is_headline = (np.arange(len(layout.lines)) == self._start) & (features.headline is not None)
        self._is_headed = features.has_headline & (features.headline is not None)
        self._is_links = features.box_unlinked * 2 < features.box_sizes
        self._links = layout.mostly_link & (layout.unlinked < _PARAGRAPH) & ~self._is_headline
        self._names = names

    def own_lines(self, likely: Mask) -> Mask:
        """`likely` are the lines that the model chose, which only say where the content is."""
        layout, own = self._layout, ~self._landmarks()
        if not own.any():
            return ~own
        # Prose weighs most, but a listing has only its links to show.
        weights = layout.totals((self._features.prose + layout.sizes / 10) * (own & ~self._is_headline))
        shares = weights / max(weights[0], 1e-9)
        is_named = (self._names < _FRAME_NAME) & ~layout.are(Kind.SECTION | Kind.CONTENTS | Kind.CODE)
        is_named &= ~(self._is_headed & (shares > _LITTLE))
        is_named[0] = False
        is_declared = layout.are(Kind.MAIN) | (layout.are(Kind.ARTICLE) & (self._features.repeats == 1))
        is_declared &= (shares > _MOST) | (self._is_headed & (shares > 0))
        if is_declared.any():
            own &= layout.lines_in(int(is_declared.argmax()))
            menus = is_named & self._is_links & (shares < _MOST) & (self._features.repeats < _SEVERAL)
            return own & ~(layout.lines_of(menus) & self._links)
        return self._without_surroundings(self._without_named(own, is_named), likely)

    def _landmarks(self) -> Mask:
        """The lines that HTML calls frame. The header or footer of a post or a card is none."""
        layout, is_links = self._layout, self._is_links
        holders = Kind.MAIN | Kind.ARTICLE | Kind.SECTION | Kind.QUOTE | Kind.FIGURE
        alike = self._features.repeats[layout.parents]
        in_content = layout.inherited(layout.are(holders), np.logical_or) | (alike >= _SEVERAL)
        is_edge = layout.are(Kind.HEADER | Kind.FOOTER | Kind.ASIDE) & (~in_content | (is_links & (alike == 1)))
        is_frame = layout.are(Kind.NAV | Kind.DIALOG) | is_edge
        frame = layout.lines_of(is_frame) & ~layout.within(Kind.CONTENTS)
        if (frame | self._is_headline).all():  # an aside that is all the page has to say is its content
            return layout.lines_of(is_frame & ~layout.are(Kind.ASIDE))
        return frame

    def _without_named(self, own: Mask, is_named: Mask) -> Mask:
        """Names count at the edges of a page. Several boxes alike are posts or offers, whatever their name."""
        layout, features = self._layout, self._features
        is_alone = layout.inherited((features.repeats >= _SEVERAL) & (layout.stops - layout.firsts > 1), np.logical_or)
        # A part of the headline's own box is inside the content, unless that box is the whole page.
        is_part = layout.inherited(self._is_headed & (layout.stops - layout.firsts > 1) & (layout.depths > 0), np.logical_or)
        is_part &= layout.parents == innermost(self._is_headed & (layout.stops - layout.firsts > 1))
        is_text = ~self._is_links & (is_alone | is_part | (features.repeats >= _SEVERAL))
        rest = own & ~layout.lines_of(is_named & ~is_text)
        if not (rest & ~self._is_headline & ~(self._links & (layout.sizes < _PARAGRAPH / 4))).any():
            return own
        inside = _amid(rest & ~self._links) & ~layout.lines_of(is_named & self._is_links)
        return own & (rest | inside)

    def _without_surroundings(self, own: Mask, likely: Mask) -> Mask:
        """Around an article nothing stays. Around a product or a short notice, only links go."""
        layout, links = self._layout, self._links & own
        own = own.copy()
        own[: self._start] &= ~links[: self._start]
        words = layout.sizes * (own & ~links)
        if layout.sizes @ (links & own) > words.sum():
            return own
        held = layout.totals(words * likely)
        content = layout.lines_in(innermost((held >= _NEARLY_ALL * held[0]) & self._is_headed))
        in_section = layout.within(Kind.SECTION | Kind.CONTENTS)
        if (words[content] >= _PARAGRAPH).sum() >= _SEVERAL and not (self._features.has_price & own).any():
            own &= content | in_section
        # Links are the content's own amid its text, or in its box.
        text = own & ~links & ~self._is_headline
        is_menu = self._is_links & (layout.stops - layout.firsts >= _SEVERAL) & (layout.parents == 0)
        outside = ~_amid(text | (self._is_headline & ~layout.lines_of(is_menu).any()))
        return own & ~(links & outside & ~in_section & (layout.lines_of(is_menu) | ~content | content.all()) & ~self._is_button())

    def _is_button(self) -> Mask:
        """Beside a price, a button says whether the thing can be had."""
        features, layout = self._features, self._layout
        return (features.fields[layout.owners] > 0) & features.has_price.any()


def _amid(lines: Mask) -> Mask:
    """The lines from the first of these to the last."""
    return np.logical_or.accumulate(lines) & np.logical_or.accumulate(lines[::-1])[::-1]
