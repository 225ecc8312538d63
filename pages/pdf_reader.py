"""A program that takes a PDF on standard input and prints what it says as JSON. It imports little."""

import ctypes
import json
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import pypdfium2 as pdfium

MOST_PAGES = 5_000
MOST_CHARACTERS = 5_000_000
MOST_LINKS = 10_000
PROCESSOR_SECONDS = 30
MEMORY_BYTES = 2**31

_FULL_LINE = 0.75  # of the length of a page's long lines
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
# A hyphen at the end of a line, which PDFium mostly replaces with a mark, and the words on its two sides.
_BROKEN_WORD = re.compile(r"(?<![\w-])([\w-]*\w)(?:[\x02\ufffe](?:\r\n)?|-\r\n)(?=(\w[\w-]*))")
_WORD = re.compile(r"\w+(?:-\w+)*")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe]")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_ENCRYPTED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def read(content: bytes) -> dict[str, Any]:
    try:
        return _read(pdfium.PdfDocument(content))
    except pdfium.PdfiumError as error:
        return {"fault": "it is encrypted" if error.err_code in _ENCRYPTED else "it is broken"}


def _read(document: Any) -> dict[str, Any]:
    if len(document) > MOST_PAGES:
        return {"fault": f"it has over {MOST_PAGES:,} pages"}
    pages: list[str] = []
    links: dict[str, None] = {}
    characters = 0
    for page in document:
        with closing(page), closing(page.get_textpage()) as text:
            if (characters := characters + text.count_chars()) > MOST_CHARACTERS:
                return {"fault": f"it has over {MOST_CHARACTERS:,} characters"}
            pages.append(text.get_text_bounded())
            links.update(dict.fromkeys(_links(document, page)))
    texts = [paragraph for page in mend_words(pages) for paragraph in paragraphs(page)]
    if not texts:
        return {"fault": "it holds no text; it may be a scan"}
    meta = {
        "keywords": _stated(document, "Keywords"),
        "description": _stated(document, "Subject"),
        "author": _stated(document, "Author"),
        "date": _day(document, "CreationDate"),
        "modified": _day(document, "ModDate"),
    }
    title = _stated(document, "Title")
    return {"title": title, "meta": meta, "paragraphs": texts, "links": list(links)[:MOST_LINKS]}


def mend_words(pages: list[str]) -> list[str]:
    """Join the words that the ends of lines break. A hyphen stays where it belongs to the word."""
    spellings = {word for page in pages for word in _WORD.findall(page.casefold())}

    def mended(match: re.Match[str]) -> str:
        head, tail = match.groups()
        # A typesetter breaks only a plain word, between letters of one case, and leaves two on each side.
        is_break = head.isalpha() and tail.isalpha() and min(len(head), len(tail)) > 1
        is_break = is_break and head[-1].isupper() == tail[0].isupper()
        return head if is_break and f"{head}-{tail}".casefold() not in spellings else f"{head}-"

    return [_BROKEN_WORD.sub(mended, page) for page in pages]


def paragraphs(text: str) -> list[str]:
    """Join the lines of a page where they only ran out of room, so that phrases hold across them."""
    lines = [_CONTROL.sub("", line).strip() for line in text.splitlines()]
    lengths = sorted(len(line) for line in lines if line)
    full = _FULL_LINE * lengths[len(lengths) * 3 // 4] if lengths else 0
    pieces, before = [], ""
    for line in filter(None, lines):
        pieces += ["\n" if len(before) < full else "" if _UNSPACED.match(before[-1:] + line) else " ", line]
        before = line
    return "".join(pieces[1:]).splitlines()


def _stated(document: Any, name: str) -> str:
    with suppress(UnicodeError):
        return _CONTROL.sub(" ", document.get_metadata_value(name))
    return ""


def _day(document: Any, name: str) -> str:
    date = _DATE.match(_stated(document, name))
    return "-".join(date.groups()) if date else ""


def _links(document: Any, page: Any) -> Iterator[str]:
    raw, position, link = pdfium.raw, ctypes.c_int(0), pdfium.raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if size := action and raw.FPDFAction_GetURIPath(document, action, None, 0):
            address = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(document, action, address, size)
            yield address.value.decode(errors="replace")


def _bound_resources() -> None:
    if sys.platform == "linux":  # PR_SET_PDEATHSIG, so that it dies with a crawl that is killed
        ctypes.CDLL(None).prctl(1, ctypes.c_ulong(signal.SIGKILL))
    with suppress(ImportError, ValueError):  # the system lacks such limits, or has lower ones
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


if __name__ == "__main__":
    _bound_resources()
    sys.stdout.write(json.dumps(read(sys.stdin.buffer.read())))
