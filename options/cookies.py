"""A `cookies.txt`, as browsers, curl and wget write it. No error quotes anything that the file holds.

The standard library's reader does quote, and it takes a session cookie's expiry of 0 for the year 1970.
"""

import re
from http.cookiejar import Cookie
from pathlib import Path

from w3lib.encoding import read_bom

from scrapy_forager.errors import ForagerError

_LINE = re.compile(
    r"(?P<domain>[^\s:]+)(?::\d+)?\t(?P<subdomains>TRUE|FALSE)\t(?P<path>/[^\t]*)\t(?P<secure>TRUE|FALSE)\t"
    r"(?P<expiry>-?\d{1,20})?(?:\.\d*)?\t(?P<name>[^\0-\x1f]*)(?:\t(?P<value>[^\0-\x1f]*))?",
    re.IGNORECASE,
)
_HTTP_ONLY = "#HttpOnly_"


def read_cookies(path: str, site: str, now: float) -> list[Cookie]:
    """Those of a site and its subdomains that are still good. A browser's file has every other site's too."""
    subject = f"The cookies of {site} in FORAGER_SITES cannot be used: {path}"
    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise ForagerError(f"{subject} cannot be read ({error.strerror}).") from None
    encoding, bom = read_bom(data)
    text = data.removeprefix(bom or b"").decode(encoding or "utf-8", "replace")
    lines = [line.strip().removeprefix(_HTTP_ONLY) for line in text.splitlines()]
    lines = [line if "\t" in line else "\t".join(line.split(None, 6)) for line in lines]  # as pasted
    cookies = []
    for number, line in enumerate(lines, 1):
        if fields := not line.startswith("#") and _LINE.fullmatch(line):
            cookies.append(_cookie(fields))
        elif line and not line.startswith("#") and (site in line or not any(map(_LINE.fullmatch, lines))):
            raise ForagerError(
                f"{subject} is no cookies.txt in the Netscape format. Line {number} should have a domain,"
                " TRUE or FALSE, a path, TRUE or FALSE, an expiry, a name and a value, set apart by tabs."
            )
    if not (own := [cookie for cookie in cookies if _is_for(cookie, site)]):
        raise ForagerError(f"{subject} has no cookie for that site. Log in, and export it again.")
    if not (live := [cookie for cookie in own if not cookie.is_expired(int(now))]):
        raise ForagerError(f"{subject} has only expired cookies for that site. Log in, and export it again.")
    return live


def _cookie(fields: re.Match[str]) -> Cookie:
    host, expiry = _as_in_jar(fields["domain"].lower().lstrip(".")), int(fields["expiry"] or 0)
    is_shared = fields["subdomains"].upper() == "TRUE"
    return Cookie(
        version=0,
        name=fields["name"] or fields["value"],  # the jar's way to hold a cookie that has no name
        value=(fields["value"] or "") if fields["name"] else None,
        port=None,
        port_specified=False,
        domain=f".{host}" if is_shared else host,
        domain_specified=is_shared,
        domain_initial_dot=is_shared,
        path=fields["path"],
        path_specified=True,
        secure=fields["secure"].upper() == "TRUE",
        expires=expiry if expiry > 0 else None,
        discard=expiry <= 0,
        comment=None,
        comment_url=None,
        rest={},
    )


def _as_in_jar(host: str) -> str:
    return host if "." in host else f"{host}.local"


def _is_for(cookie: Cookie, site: str) -> bool:
    own, wanted = f".{cookie.domain.lstrip('.')}", f".{_as_in_jar(site)}"
    return own.endswith(wanted) or (cookie.domain_specified and wanted.endswith(own))
