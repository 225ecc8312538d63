"""A page, parsed once. This is the only module that imports the HTML parser at run time."""

from functools import cached_property

from turbohtml import parse

from scrapy_forager.pages.urls import resolve


class Page:
    def __init__(self, html: str, url: str, encoding: str = "utf-8") -> None:
        self.url = url
        self._encoding = encoding
        self._tree = parse(html, positions=False, allow_declarative_shadow_roots=False)
        self.language: str | None = None
        self.published: str | None = None
        base = self._tree.select_one("base[href]")
        self.base_url = (base and resolve(base.attr("href") or "", url)) or url
        title = self._tree.select_one("title")
        self.title = " ".join(title.text.split()) if title else ""
        self.links: dict[str, bool] = {}
        self.anchors: dict[str, str] = {}
        for link in self._tree.select("a[href], area[href], frame[src], iframe[src]"):
            if address := resolve(link.attr("href") or link.attr("src") or "", self.base_url, encoding):
                self.links[address] = self.links.get(address) or "nofollow" not in (link.attr("rel") or "")
                self.anchors.setdefault(address, link.text[:200])
        canonical = self._tree.select_one("head link[rel~=canonical i][href]")
        self.canonical = resolve(canonical.attr("href") or "", self.base_url) if canonical else None
        self._tree.remove("noscript, template")
        self.refreshes = self._values("meta[http-equiv=refresh i]", "content")
        self.load_handlers = self._values("body, frameset", "onload")
        self.scripts = [
            script.text
            for script in self._tree.select("script:not([src], [nomodule], [type*=json], [type*=template])")
        ]

    def _values(self, selector: str, name: str) -> list[str]:
        return [value for element in self._tree.select(selector) if (value := element.attr(name))]

    def robots(self, token: str) -> list[str]:
        return [
            meta.attr("content") or ""
            for meta in self._tree.select("meta[name]")
            if (meta.attr("name") or "").lower() in ("robots", token.lower())
        ]

    @cached_property
    def text(self) -> str:
        self._tree.remove("title, script, style, nav, footer")
        return "\n".join(filter(None, (" ".join(line.split()) for line in self._tree.to_text().split("\n"))))
