"""Exponents and formulas as plain text."""

import re

from scrapy_forager.pages.parsing import Element

# KaTeX and MathJax draw a formula beside its source, and MediaWiki adds a picture of it.
DRAWN_FORMULAS = (
    ".katex-mathml + .katex-html, .MathJax_Preview, mjx-math:has(+ mjx-assistive-mml), "
    ":is(.MathJax, .MathJax_Display, .MathJax_CHTML, .MathJax_SVG):has(+ script), .mwe-math-element > img"
)

_TERM = re.compile(r"[-+−]?(?:\d+(?:[.,]\d+)?|[^\W\d])")
_EXPRESSION = re.compile(r"[\w(−-][\w ().]*[-+−*/][-+−*/\w ().]+")
_BETWEEN_PARTS = {"msup": ["^"], "msub": ["_"], "msubsup": ["_", "^"], "mfrac": ["/"]}
_DEEPEST = 50


def exponent(sup: Element, before: str) -> str | None:
    """`^6` for a power. A footnote's link and the ending of `1st` are none."""
    if not (before[-1:].isalnum() or before.endswith(")")) or len(sup) != 1:
        return None
    inner = sup[0]
    if isinstance(inner, Element) and (inner.tag == "a" or len(inner) != 1 or isinstance(inner[0], Element)):
        return None
    text = sup.text.strip()
    return (
        f"^{text}" if _TERM.fullmatch(text) else f"^({text})" if _EXPRESSION.fullmatch(text[:100]) else None
    )


def formula(element: Element) -> str:
    """The TeX of a <math> or of MathJax's <script>, or else the formula's symbols in a line."""
    if element.tag == "script":
        return element.text if (element.attr("type") or "").startswith("math/tex") else ""
    source = element.select_one("annotation[encoding*=tex]")
    return (element.attr("alttext") or _in_line(element, 0) if source is None else source.text).strip()


def _in_line(element: Element, depth: int) -> str:
    children = [child for child in element if isinstance(child, Element)]
    if not children or depth > _DEEPEST:
        return element.text.strip()
    parts = [_in_line(child, depth + 1) for child in children if not child.tag.startswith("annotation")]
    if signs := _BETWEEN_PARTS.get(element.tag):
        terms = (part if part.isalnum() or len(part) < 2 else f"({part})" for part in parts)
        return "".join(sign + term for sign, term in zip(["", *signs], terms, strict=False))
    return f"√({''.join(parts)})" if element.tag == "msqrt" else "".join(parts)
