"""A site whose pages all have a script, and of which a tenth need it.

/app/ has shells. /products/ has static text, to which the script adds more. In both, half of the pages are
linked only by what the script adds. On every page the script also works a menu and dates the footer.
"""

import json
from random import Random

from scrapy_forager.commands.web import prose
from scrapy_forager.commands.web.server import Reply

UNFILLED = "[data-source]:empty"
SHELLS, PARTIAL = "/app/view/{}", "/products/{}"
STATIC = ("/news/{}", "/blog/2024/post-{}/", "/docs/page-{}.html")
CHILDREN = 6
SCRIPT = """
document.querySelector("button")?.addEventListener("click", () => document.body.classList.toggle("menu"));
document.querySelector("footer")?.append(` ${new Date().getFullYear()}`);
for (const place of document.querySelectorAll("[data-source]")) {
  fetch(`/api${location.pathname}`).then(async reply => place.innerHTML = (await reply.json()).html);
}
"""
DOCUMENT = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title><link rel="stylesheet" href="/site.css">
<script defer src="/site.js"></script></head><body>{body}</body></html>"""
FRAME = """<header><button>Menu</button><nav><a href="/">Acme</a></nav></header>
<main><article><h1>{title}</h1>{content}</article></main><footer>Published by Acme.</footer>"""
PLACE = '<div data-source="api"></div>'


class ScriptedSite:
    def __init__(self, pages):
        self.paragraphs = {}  # all that a reader sees, by the page's path
        self._replies = {
            "/site.js": _file(SCRIPT, "text/javascript"),
            "/site.css": _file("body { max-width: 40em; margin: auto }", "text/css"),
        }
        each = pages // 20
        scripted = [[pattern.format(n) for n in range(each)] for pattern in (SHELLS, PARTIAL)]
        static = ["/", *(STATIC[n % len(STATIC)].format(n) for n in range(1, pages - 2 * each))]
        links = {path: static[n * CHILDREN + 1 :][:CHILDREN] for n, path in enumerate(static)}
        random = Random(0)
        for section in scripted:
            for n, path in enumerate(section):
                links[path] = [section[(n + 1) % each]]
                if n % 2 == 0:
                    links[random.choice(static)].append(path)
        for path, targets in links.items():
            self._add(path, targets, is_shell=path in scripted[0], is_partial=path in scripted[1])

    def answer(self, hit):
        return self._replies.get(hit.path)

    def _add(self, path, targets, *, is_shell, is_partial):
        title = _title(path)
        self.paragraphs[path] = prose.paragraphs(prose.ENGLISH, Random(path))
        parts = [f"<p>{text}</p>" for text in self.paragraphs[path]]
        parts += [f'<p><a href="{target}">{_title(target)}</a></p>' for target in targets]
        body, added = FRAME.format(title=title, content="".join(parts)), None
        if is_shell:
            title, body, added = "Acme", PLACE, body
        elif is_partial:
            body, added = FRAME.format(title=title, content="".join(parts[:3]) + PLACE), "".join(parts[3:])
        self._replies[path] = Reply(DOCUMENT.format(title=title, body=body))
        if added:
            self._replies[f"/api{path}"] = _file(json.dumps({"html": added}), "application/json")


def _title(path):
    return prose.headline(prose.ENGLISH, Random(f"title {path}").getrandbits(32))


def _file(body, kind):
    return Reply(body, headers={"Content-Type": kind, "Cache-Control": "max-age=3600"})
