"""The parts of an address that name a visit or a campaign, and never a page.

Only names that mean nothing else are listed. `sid` or `ref` may be either, so they are learned per site.
"""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from scrapy_forager.pages.urls import normalise, split_query, without_section

_TRACKING = re.compile(
    r"utm_\w+|(?:mtm|pk|piwik|matomo)_(?:campaign|source|medium|content|keyword|kwd|cid)|hsa_\w+"
    r"|(?:g|d|fb|ms?k?|msc|tw|tt|y|ys|rb_|ir)cl(?:ic)?k?id|gclsrc|gad_(?:source|campaignid)|[gw]braid|srsltid"
    r"|_ga|_gl|mc_[ce]id|_hsenc|_hsmi|__hs(?:sc|tc|fp)|mkt_tok|igsh(?:id)?|li_fat_id|_openstat|vero_(?:id|conv)"
    r"|jsessionid|phpsessid|aspsessionid\w*|cfid|cftoken|oscsid|zenid",
    re.IGNORECASE,
)
# Java's `;jsessionid=...`, and the cookieless `/(S(...))/` of ASP.NET.
_IN_PATH = re.compile(
    r";(?:jsessionid|phpsessid|sessionid)=[^/;]*|/\((?:[A-Z]\([\w-]{16,}\))+\)(?=/)", re.IGNORECASE
)

Parameters = Mapping[str, str]  # by name, each with its name as written: `page=2`


def without_tracking(url: str) -> str:
    if "?" not in url and ";" not in url and "(" not in url:
        return url
    if "#" in url:  # the document and the route each have a query
        return without_section("#".join(map(without_tracking, url.split("#", 2)[:2])))
    path, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if not _TRACKING.fullmatch(pair.partition("=")[0])]
    return _IN_PATH.sub("", path) + (f"?{'&'.join(kept)}" if any(kept) else "")


@lru_cache(maxsize=8192)
def split(url: str) -> tuple[str, Parameters]:
    """A page's normalised address up to the query, and each parameter as written. Tracking is left out."""
    base, query = split_query(normalise(without_tracking(url)))
    parameters: dict[str, str] = {}
    for pair in filter(None, query.split("&")):
        name = pair.partition("=")[0]
        parameters[name] = f"{parameters[name]}&{pair}" if name in parameters else pair
    return base, parameters


def join(base: str, parameters: Parameters, without: Collection[str] = ()) -> str:
    if not parameters:
        return base
    query = "&".join(pair for name, pair in parameters.items() if name not in without)
    return f"{base}?{query}" if query else base
