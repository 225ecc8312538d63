"""Starting the console, and what must hold on each of its screens."""

import json
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

SCREENS = {"desktop": (1280, "light"), "phone": (320, "dark")}


def start_serving(project, *arguments, **options):
    run = project.start("forager", "serve", "--port", 0, "--json", *arguments, **options)
    run.until(lambda: run.prefix.with_suffix(".out").exists() and run.out.endswith("\n"))
    return run, json.loads(run.out)["url"]


def get(base, path, method="GET", body=None, **headers):
    with closing(HTTPConnection(urlsplit(base).netloc, timeout=30)) as connection:
        connection.request(method, path, body, headers=headers)
        response = connection.getresponse()
        return SimpleNamespace(
            status=response.status, headers=response.headers, text=response.read().decode()
        )


def assert_sound(tab):
    """With all unfolded, crawled text has made no element, and the page fits each screen."""
    tab.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert tab.locator("script").count() == (0 if tab.url.startswith("file:") else 1)
    assert tab.locator("main script, img, body style, [onload], [onfocus], [onerror]").count() == 0
    schemes = tab.evaluate("[...document.links].map(link => link.protocol)")
    assert set(schemes) <= {"http:", urlsplit(tab.url).scheme + ":"}
    assert "\u202e" not in tab.content()
    backgrounds = set()
    for width, scheme in SCREENS.values():
        tab.set_viewport_size({"width": width, "height": 700})
        tab.emulate_media(color_scheme=scheme)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, tab.url
        backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
