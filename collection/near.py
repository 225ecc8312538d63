"""Known addresses that may be meant by an unknown one."""

from rapidfuzz import fuzz, process

from scrapy_forager.collection.snapshot import Snapshot
from scrapy_forager.pages.urls import host_of

_MOST = 5
_ALIKE = 60  # per cent


def near(snapshot: Snapshot, url: str) -> list[str]:
    """Its other spellings, or else the closest paths on its host, or on the host that is most like it."""
    hosts = snapshot.facet("site")
    names = {host.removeprefix("www.") for host in hosts}
    closest = process.extractOne(
        host_of(url).removeprefix("www."), names, scorer=fuzz.ratio, score_cutoff=_ALIKE
    )
    if not closest:
        return []
    rows = [row for host in (closest[0], f"www.{closest[0]}") for row in snapshot.rows(site=host).tolist()]
    urls = [known for row in rows if (known := snapshot.urls[row]) != url]
    wanted, paths = _path(url), list(map(_path, urls))
    if same := [known for known, path in zip(urls, paths, strict=True) if path == wanted]:
        return [known for known, _, _ in process.extract(url, same, scorer=fuzz.ratio, limit=_MOST)]
    alike = process.extract(wanted, paths, scorer=fuzz.ratio, limit=_MOST, score_cutoff=_ALIKE)
    return [urls[place] for _, _, place in alike]


def _path(url: str) -> str:
    return url.partition("?")[0].split("/", 3)[-1].rstrip("/").lower()
