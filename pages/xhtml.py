"""XHTML, respelt so that an HTML parser builds the tree that an XML parser would."""

import re
from html import escape

_VOID = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
)
_MARKUP = re.compile(
    r"""<(?:(?P<empty>[A-Za-z][^\s/<>]*+)(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+(?<=/)>"""
    r"|!\[CDATA\[(?P<text>.*?)(?:\]\]>|\Z)"
    # These two stay as they are, whatever they hold.
    r"|!--.*?(?:-->|\Z)|(?P<raw>script|style)[\s>].*?(?:</(?P=raw)|\Z))",
    re.DOTALL,
)


def as_html(xhtml: str) -> str:
    """In HTML, `<script/>` or `<title/>` stays open and swallows the page, and CDATA is a comment."""
    return _MARKUP.sub(_respell, xhtml)


def _respell(markup: re.Match[str]) -> str:
    if (name := markup["empty"]) and name not in _VOID:
        return f"{markup[0][:-2]}></{name}>"
    return markup[0] if markup["text"] is None else escape(markup["text"], quote=False)
