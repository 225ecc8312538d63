"""A page as Markdown under YAML front matter. Values are written as JSON, which is nearly a part of YAML."""

import json
import re
from collections.abc import Collection
from typing import Any

from scrapy_forager.collection.export.files import as_utf8
from scrapy_forager.collection.page import FIELDS, Page
from scrapy_forager.model.items import BULKY_FIELDS

_as_json = json.JSONEncoder(ensure_ascii=False).encode
_UNFIT = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # YAML refuses these, or ends a line


def markdown_file(page: Page, asked: Collection[str]) -> bytes:
    """Bulky fields come only if asked for: with `links`, one change to a menu rewrites every file."""
    left_out = {"text", "markdown", *set(BULKY_FIELDS).difference(asked)}
    lines = [f"{name}: {_yaml(page[name])}\n" for name in FIELDS if name not in left_out]
    lines += [f"{_key(name)}: {_yaml(value)}\n" for name, value in page.extra.items()]
    body = page.markdown.replace("\0", "\ufffd").removesuffix("\n")
    return as_utf8(f"---\n{''.join(lines)}---\n\n{body}\n")


def _yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(name)}: {_yaml(member)}" for name, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    text = _as_json(value)
    if isinstance(value, float) and "." not in text:
        return text.replace("e", ".0e")  # YAML 1.1 takes 1e+20 for a text
    # Many readers look for the closing `---` without parsing.
    return _UNFIT.sub(lambda found: f"\\u{ord(found[0]):04x}", text).replace("---", "--\\u002d")


def _key(name: str) -> str:
    text = _yaml(name)
    return text if len(text) < 1000 else f"? {text}\n"  # a longer key must be announced
