"""A section that a script builds: one shell, whose `#/` routes take their text from JSON."""

import json
from dataclasses import asdict
from random import Random

from scrapy_forager.commands.web import prose
from scrapy_forager.commands.web.frames import Article
from scrapy_forager.commands.web.server import Reply

PATH = "/walks/"
PAGES = 6

_SHELL = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Walks</title></head>
<body><div id="app"></div><script>
async function show() {
  const walk = await (await fetch(`${location.hash.slice(2) || 0}.json`)).json();
  document.title = walk.title;
  document.getElementById("app").innerHTML = `<nav><a href="${walk.next}">Next walk</a></nav>
    <main><h1>${walk.title}</h1><p>${walk.paragraphs.join("</p><p>")}</p></main>`;
}
addEventListener("hashchange", show);
show();
</script></body></html>"""
_NUMBERS = {f"{PATH}{number}.json": number for number in range(PAGES)}


def answer(path: str) -> Reply | None:
    if (number := _NUMBERS.get(path)) is None:
        return Reply(_SHELL) if path == PATH else None
    random = Random(path)
    title = prose.headline(prose.ENGLISH, random.getrandbits(32))
    walk = asdict(Article("en", title, prose.paragraphs(prose.ENGLISH, random)))
    walk["next"] = f"#/{number + 1}" if number + 1 < PAGES else PATH
    return Reply(json.dumps(walk), headers={"Content-Type": "application/json"})
