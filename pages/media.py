"""What kind of file an answer is, by its Content-Type and the start of its body."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from scrapy_forager.model.reasons import Reason

HTML, XHTML, PDF = "text/html", "application/xhtml+xml", "application/pdf"
GZIP = b"\x1f\x8b\x08"
HEAD = 8192  # the bytes that are looked at
LARGEST_SITEMAP = 50 * 2**20  # by the sitemap protocol
# The endings of the links that Scrapy's link extractor passes over.
FILE_ENDINGS = tuple(
    """.7z .7zip .bz2 .rar .tar .tar.gz .xz .zip .dmg .iso .apk .jar .exe .bin .msi .msp .cpl .hta .bat .sh
    .mng .pct .bmp .gif .jpg .jpeg .png .pst .psp .tif .tiff .ai .drw .dxf .eps .ps .svg .cdr .ico .webp
    .mp3 .wma .ogg .wav .ra .aac .mid .au .aiff .m4a .3gp .asf .asx .avi .mov .mp4 .mpg .qt .rm .swf .wmv
    .m4v .flv .webm .xls .xlsm .xlsx .xltm .xltx .potm .potx .ppt .pptm .pptx .pps .doc .docb .docm .docx
    .dotm .dotx .odt .ods .odg .odp .pdf .rss .css .js .py .rb""".split()  # noqa: SIM905
)

_PAGE_TYPES = {HTML: HTML, XHTML: XHTML, "application/vnd.wap.xhtml+xml": XHTML}
_XML_TYPES = ("application/xml", "text/xml")
_NO_TYPES = ("", "unknown/unknown", "application/unknown", "application/octet-stream")
_TYPE = re.compile(r"""[\s"']*([\w.+-]+/[\w.+-]+)""")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""")

ROOT = re.compile(
    r"(?P<prolog>[^<]{0,200}+(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>\s*)*+)"
    r"<(?:\w+:)?(?P<name>\w+)",
    re.DOTALL | re.IGNORECASE,
)
_LISTING_ROOTS = ("urlset", "sitemapindex", "rss", "feed", "RDF")
# The starts by which browsers know HTML, after the MIME Sniffing Standard.
_HTML_START = re.compile(
    r"[\xef\xbb\xbf\xfe\xff\s]*+(?:<\?.*?\?>\s*|<!--.*?-->\s*)*+"
    r"<(?:!doctype\s+html|html|head|meta|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>]",
    re.DOTALL | re.IGNORECASE,
)


class UnreadableError(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class ContentType(NamedTuple):
    name: str
    charset: str | None

    @property
    def says_nothing(self) -> bool:
        return self.name in _NO_TYPES


def content_type(values: Iterable[str]) -> ContentType:
    """Of several types the last holds, as in browsers. A repeat of a type keeps its charset."""
    name, charset = "", None
    for part in ",".join(values).lower().split(","):
        if (stated := _TYPE.match(part)) and stated[1] != name:
            name, charset = stated[1], None
        if stated := _CHARSET.search(part):
            charset = stated[1]
    return ContentType(name, charset)


def page_type(stated: ContentType, body: bytes) -> str | None:
    """HTML or XHTML, or None for a file that is no page."""
    if stated.name in _PAGE_TYPES:
        return _PAGE_TYPES[stated.name]
    if stated.name in _XML_TYPES:
        return XHTML if root_of(body) == "html" else None
    if stated.says_nothing and (_HTML_START.match(head := _head(body)) or root_of(body).lower() == "html"):
        return XHTML if "//www.w3.org/1999/xhtml" in head else HTML
    return None


def root_of(body: bytes) -> str:
    """The name of the first element, without its prefix."""
    root = ROOT.match(_head(body))
    return root["name"] if root else ""


def is_xml_listing(body: bytes) -> bool:
    return root_of(body) in _LISTING_ROOTS


def is_url_list(body: bytes) -> bool:
    return body[:200].lstrip(b"\xef\xbb\xbf \r\n").startswith((b"http://", b"https://"))


def may_be_listing(body: bytes, *, expected: bool) -> bool:
    """Servers give sitemaps and feeds any type, so only the start of the body tells. It takes no time."""
    return body.startswith(GZIP) or is_xml_listing(body) or (expected and is_url_list(body))


def _head(body: bytes) -> str:
    """Without its zeros, markup in UTF-16 reads as it does in any other encoding."""
    return body[:HEAD].replace(b"\0", b"").decode("latin-1")
