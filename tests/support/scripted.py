"""Small sites that scripts build."""

import json
import sys

from scrapy_forager.commands.web.server import Reply
from support.sites import page, prose

AUTO = {"FORAGER_RENDER": "auto"}
_HEADER = "<header><nav><a href=/>Acme</a></nav></header>"
_FOOTER = "<footer>© Acme. All rights reserved.</footer>"
_APP = """
const name = (location.hash.slice(2) || location.pathname.slice(1)) || "home";
fetch(`/api/${name}`).then(async (answer) => {
  const missing = {title: "Not found", text: "Sorry, this page does not exist.", links: []};
  const broken = {title: "Oops", text: "Something went wrong.", links: []};
  const {title, text, links} = answer.ok ? await answer.json() : answer.status == 404 ? missing : broken;
  document.title = title;
  const menu = links.map((link) => `<li><a href="${link}">link</a>`).join("");
  app.innerHTML = `<nav><ul>${menu}</ul></nav><main><h1>${title}</h1><p>${text}</p></main>`;
});
"""


def hide_playwright():
    sys.modules["playwright"] = None


def shell(script):
    return f"<!doctype html><title>App</title><body>{_HEADER}<div id=app></div>{_FOOTER}{script}"


def article(name, *links, text=None):
    body = json.dumps({"title": name, "text": text or prose(name), "links": links})
    return Reply(body, headers={"Content-Type": "application/json"})


def application(names, prefix="/#/"):
    """Its home page links to an article for each name. The shell's ETag never changes."""

    def frame(hit):
        if hit.headers.get("If-None-Match"):
            return Reply("", 304)
        return Reply(shell('<script src="/app.js"></script>'), headers={"ETag": '"shell"'})

    return {
        "/app.js": Reply(_APP, headers={"Content-Type": "text/javascript"}),
        "/api/home": article("home", *(prefix + name for name in names)),
        **{f"/api/{name}": article(name) for name in names},
        **dict.fromkeys(["/", *(f"/{name}" for name in names if prefix == "/")], frame),
    }


def with_comments(name, text=None):
    """A page with a text of its own, under which a script puts more."""
    script = f"document.querySelector('main').insertAdjacentHTML('beforeend', '<p>{prose(name + '!', 60)}')"
    return f"{page(name, text=text)}<script>{script}</script>"
