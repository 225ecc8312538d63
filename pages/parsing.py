"""Markup to trees. This is the only module that imports the HTML parser."""

from collections import defaultdict

from turbohtml import Document, Element, Markdown, MicrodataItem, Namespace, Node, Text, parse, parse_fragment

__all__ = ["Element", "Markdown", "MicrodataItem", "Namespace", "Node", "Text", "Tree", "parse_part"]

_DESCRIBING = ("html", "body", "frameset", "base", "title", "meta", "link", "script", "noscript", "time")


class Tree:
    """A page as a browser with scripting has it, less its templates."""

    def __init__(self, html: str) -> None:
        # A byte-order mark would count as text and end the head before it began. So would an image in the
        # head's <noscript>, were scripting off; with it on, <noscript> holds its markup as text.
        html = html.lstrip("\ufeff")
        self.root = parse(html, positions=False, scripting=True, allow_declarative_shadow_roots=False)
        self.by_tag = _describing(self.root)  # the elements that describe the page
        if templates := self.by_tag["template"]:
            for template in templates:
                template.extract()
            self.by_tag = _describing(self.root)

    def values(self, tag: str, attribute: str) -> list[str]:
        return [value for element in self.by_tag[tag] if (value := element.attr(attribute)) is not None]


def parse_part(markup: str) -> Element:
    return parse_fragment(markup).remove("template")


def _describing(root: Document) -> defaultdict[str, list[Element]]:
    elements = defaultdict(list)
    for element in root.iter_elements((*_DESCRIBING, "template")):
        elements[element.tag].append(element)
    return elements
