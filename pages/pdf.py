"""A PDF as a page. PDFium cannot be interrupted or shared by threads, and a file can make it crash, so each
is read by a process of its own: see `pdf_reader`.
"""

import json
import os
import re
import subprocess
import sys
from functools import cache
from html import escape
from importlib.util import find_spec
from typing import Any

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages.content.main_text import MainText
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.layout import fold, lay_out
from scrapy_forager.pages.lazy import lazy
from scrapy_forager.pages.media import UnreadableError

NEEDS_EXTRA = "PDFs are read only with the extra `pdf`: pip install 'scrapy-forager[pdf]'"

_PATIENCE = 300  # seconds by the clock; the reader bounds its own time on the processor
_CONTENT_TYPE = re.compile(rb"\s*application/(?:x-)?pdf", re.IGNORECASE)
_SIGNATURE = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1024}%PDF-")


class PdfPage(Page):
    """A PDF has no menus or advertisements to tell from its text, so all its lines are its own."""

    @lazy
    def body(self) -> MainText:
        layout = lay_out(self._tree.by_tag["body"][0])
        return MainText(layout, layout.sizes > 0)


@cache
def can_read_pdfs() -> bool:
    return find_spec("pypdfium2") is not None


def is_pdf(content_type: bytes | None, head: bytes) -> bool:
    return bool(_SIGNATURE.match(head) or _CONTENT_TYPE.match(content_type or b""))


def read_pdf(content: bytes, url: str) -> Page:
    """This blocks. Raises UnreadableError."""
    if not can_read_pdfs():
        raise UnreadableError(Reason(Code.UNREADABLE_PDF, NEEDS_EXTRA))
    found = _run_reader(content)
    if "fault" in found:
        raise UnreadableError(Reason(Code.UNREADABLE_PDF, found["fault"]))
    head = [
        f"<title>{escape(fold(found['title']) or found['paragraphs'][0][:200])}</title>",
        *(f'<meta name={name} content="{escape(text)}">' for name, text in found["meta"].items()),
    ]
    body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in found["paragraphs"])
    links = "".join(f'<a href="{escape(link)}"></a>' for link in found["links"])
    return PdfPage(f"<head>{''.join(head)}</head><body>{body}{links}", url)


def _run_reader(content: bytes) -> dict[str, Any]:
    try:
        reader = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.pdf_reader"],
            input=content,
            capture_output=True,
            timeout=_PATIENCE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # which may hold scrapyd's egg
            start_new_session=True,  # Ctrl-C lets the pages under way finish
            check=True,
        )
    except subprocess.SubprocessError:
        raise UnreadableError(
            Reason(Code.UNREADABLE_PDF, "its reader crashed, or ran out of time or memory")
        ) from None
    found: dict[str, Any] = json.loads(reader.stdout)
    return found
