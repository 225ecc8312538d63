"""A page's file name, which depends on its URL alone and is safe on every system.

A URL that can be read back from its name gets just that: `https://a.org/b/c` is `a.org/b/c.md`. Any other
name ends with `~` and a digest of the URL. No other part has a `~`, and no folder under a host's ends with
`.md`, so no two pages meet.
"""

import re
from base64 import b32encode
from hashlib import blake2b
from unicodedata import category, normalize
from urllib.parse import unquote, urlsplit

# In bytes. The whole name leaves room for the export's folder in Windows' 260 characters.
_LONGEST_PART, _LONGEST_FOLDER = 80, 100
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")  # on Windows, whatever the suffix


def file_name(url: str) -> str:
    parts = urlsplit(url)
    *segments, last = parts.path.removeprefix("/").split("/")
    folder = _part(parts.netloc.rpartition("@")[2])
    for segment in segments:
        deeper = f"{folder}/{_part(segment)}"
        if len(deeper.encode()) > _LONGEST_FOLDER:
            break
        folder = re.sub(r"\.md$", "-md", deeper)
    stem = _part("-".join(filter(None, [last or "index", parts.query, parts.fragment])))
    if url.isascii() and url == f"https://{folder}/{'' if stem == 'index' else stem}":
        return f"{folder}/{stem}.md"
    digest = blake2b(url.encode(errors="surrogatepass"), digest_size=10).digest()
    return f"{folder}/{stem}~{b32encode(digest).decode().lower()}.md"


def _part(segment: str) -> str:
    text = normalize("NFKC", normalize("NFKC", unquote(segment[:1000])).casefold())
    text = "".join(one if one in "._" or category(one)[0] in "LMN" else "-" for one in text)
    text = re.sub("-+", "-", text).strip(".-")
    text = f"_{text}" if _DEVICE.match(text) else text
    return text.encode()[:_LONGEST_PART].decode(errors="ignore").rstrip(".-") or "_"
