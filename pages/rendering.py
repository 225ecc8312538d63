"""An element as text, a block a line, with the spans of its boxes and links.

The parser renders the text and reports where each element lies in it, so Python never visits a text node.
For that, each box takes the name of its kind, which also keeps the renderer from drawing bullets, indents and
grids. The tree is edited in place and then restored, as that is cheaper than a copy.
"""

from collections.abc import Callable
from functools import partial

from scrapy_forager.pages.kinds import BY_TAG, Kind, kind_of
from scrapy_forager.pages.parsing import Element, Text

LINK = "a"
TERM = "dt"  # such a box is found only for the page's outline, and has no say in what is kept

Span = tuple[int, int, str]  # a range of characters, and its kind, or LINK or TERM

UNREAD = (
    "script", "style", "noscript", "template", "title", "svg", "canvas", "audio", "video", "iframe",
    "noframes", "noembed", "select", "datalist", "textarea", "rt", "rp",
)  # fmt: skip
_KINDS = tuple(kind.value for kind in Kind)
_BLOCKS = frozenset({*_KINDS, "p", "li", "dd", "dt", "body"})
_VISITED = (*UNREAD, *BY_TAG, "h1", "li", "dd", "dt")
_LABELS = {"#href": [LINK], "button": [LINK], TERM: [TERM], **{kind: [kind] for kind in _KINDS}}


def render(root: Element) -> tuple[str, list[Span]]:
    edits = _Edits(root)
    try:
        edits.make()
        return root.to_annotated_text(_LABELS)
    finally:
        edits.undo()


class _Edits:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._old_tags: list[tuple[Element, str]] = []
        self._undoings: list[Callable[[], object]] = []

    def make(self) -> None:
        code, old_tags = [], self._old_tags
        for element in list(self._root.iter_elements(_VISITED)):
            tag = element.tag
            if kind := BY_TAG.get(tag):
                if element.attrs:
                    kind = kind_of(element, kind)
                if kind != tag and (tag != "p" or kind != "div"):  # a plain paragraph needs no span
                    old_tags.append((element, tag))
                    element.tag = kind
                if kind == "pre":
                    code.append(element)
            elif tag not in _BLOCKS:
                self._take_out(element)
                continue
            if element.parent.tag not in _BLOCKS:  # type: ignore[union-attr]
                self._make_blocks_around(element)
        self._break_lines(code)

    def undo(self) -> None:
        for undoing in reversed(self._undoings):
            undoing()
        for element, tag in self._old_tags:
            try:
                element.tag = tag
            except ValueError:  # the parser makes names that it lets nobody give, as of `<b<i>`
                element.tag = "span"

    def _take_out(self, element: Element) -> None:
        if following := element.next_sibling:
            self._undoings.append(partial(following.insert_before, element))
        elif isinstance(parent := element.parent, Element):
            self._undoings.append(partial(parent.append, element))
        element.extract()

    def _make_blocks_around(self, block: Element) -> None:
        """The renderer would run blocks together inside an inline element."""
        for ancestor in block.ancestors:
            if not isinstance(ancestor, Element) or ancestor.tag in _BLOCKS:
                break
            self._old_tags.append((ancestor, ancestor.tag))
            ancestor.tag = Kind.PLAIN
            if ancestor == self._root:
                break

    def _break_lines(self, code: list[Element]) -> None:
        """Inside <pre>, the renderer ignores the breaks that markup makes."""
        nested = set()
        for block in code:
            for inner in () if block in nested else list(block.iter_elements(("br", "div", "pre"))):
                if inner.tag == "pre":
                    nested.add(inner)
                    continue
                self._break_line(inner.insert_after)
                if inner.tag == "div":
                    self._break_line(inner.insert_before)

    def _break_line(self, insert: Callable[[Text], None]) -> None:
        insert(line_break := Text("\n"))
        self._undoings.append(line_break.extract)
