"""Mends the XML that templates write, since after one fault a parser drops or garbles what follows."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from html.entities import html5

from w3lib.encoding import resolve_encoding

_DECLARED = re.compile(rb"""[^<]{0,200}<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]{1,40})""")
_NOT_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff\udc80-\udcff]")
_REFERENCE = re.compile(
    r"&(?:#\d{1,7};|#x[0-9A-Fa-f]{1,6};|(?P<name>\w{1,32};))?|<(?![^\W\d]|[/!?])"
    r"|<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)",
    re.DOTALL,
)


def decode(body: bytes) -> str:
    """By its byte-order mark, else its declaration, else as UTF-8."""
    if body.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return body.decode("utf-16", "replace")
    if body.startswith((b"<\0", b"\0<")):
        return body.decode("utf-16-le" if body[0] else "utf-16-be", "replace")
    declared = None if body.startswith(BOM_UTF8) else _DECLARED.match(body)
    encoding = resolve_encoding(declared[1].decode()) if declared else None
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    if encoding and not encoding.startswith("utf"):
        try:
            return body.decode(encoding, "replace")
        except (LookupError, UnicodeError):  # a codec, but not one for text
            pass
    return body.decode("utf-8-sig", "surrogateescape")


def mend(text: str) -> bytes:
    """In UTF-8, with every reference by number: those alone are still read after a fault in the tags."""
    return _REFERENCE.sub(_by_number, _NOT_CHARACTERS.sub(_escape_octet, text)).encode(errors="replace")


def _escape_octet(found: re.Match[str]) -> str:
    """An octet that is not UTF-8 keeps its meaning in a URL. A control character has none."""
    return f"%{ord(found[0]) - 0xDC00:02X}" if "\udc80" <= found[0] <= "\udcff" else ""


def _by_number(found: re.Match[str]) -> str:
    """A name needs its semicolon, so `?a=1&copy=2` stays a query."""
    meant = html5.get(found["name"], found[0]) if found["name"] else found[0]
    is_loose = found["name"] or meant in ("&", "<")
    return "".join(f"&#{ord(character)};" for character in meant) if is_loose else meant
