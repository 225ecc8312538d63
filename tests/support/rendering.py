"""A site in a dictionary, for the browser to render."""

import shutil
from concurrent.futures import Future
from threading import Timer

from scrapy_forager.browser.chromium import Browser
from scrapy_forager.browser.messages import Resource

HOME = "http://www.site.example.com/"
_TYPES = {"js": "text/javascript", "css": "text/css"}


def new_browser(**options):
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    assert executable, "this test needs Chromium on PATH; `make test` installs it"
    return Browser(executable, "forager-test", **options)


def resource(text, *headers, status=200, media="text/html"):
    return Resource(status, [("Content-Type", f"{media}; charset=utf-8"), *headers], text.encode())


def scripted(code):
    """A page whose script has `show(...)` to add text, and `get(url)` to read some."""
    return f"""<!DOCTYPE html><body><main id=out></main><script>
        const show = (...words) => out.append(words.join(" "));
        const get = (...request) => fetch(...request).then(answer => answer.text());
        (async () => {{ {code} }})()</script>"""


class Site:
    def __init__(self, files=None, delay=0):
        self.files, self.delay, self.asked = files or {}, delay, []

    def fetch(self, request):
        self.asked.append(request)
        answer = self.files.get(request.url.removeprefix(HOME))
        if isinstance(answer, str):
            answer = resource(answer, media=_TYPES.get(request.url.rpartition(".")[2], "text/html"))
        future = Future()
        Timer(self.delay, future.set_result, [answer]).start()
        return future

    def start(self, browser, html, url=HOME):
        return browser.render(url, resource(html), self.fetch)

    def render(self, browser, html, url=HOME):
        return self.start(browser, html, url).result(120)

    def paths(self):
        return [request.url.removeprefix(HOME) for request in self.asked]
