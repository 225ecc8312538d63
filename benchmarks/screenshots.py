"""Save every screen of the console, wide and narrow, light and dark.

    python benchmarks/screenshots.py STORE FOLDER [SCREEN...]

A SCREEN is a relative address, such as `why?url=https://example.com/`. Without any, the screens are found by
following the console's links: one for each route and set of parameters.
"""

import json
import re
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import Page, sync_playwright

WIDTHS = {"wide": 1280, "narrow": 375}
TALLEST = 4000


def screens(tab: Page, base: str) -> Iterator[str]:
    queue, seen = [base], {("/",)}
    for url in queue:
        tab.goto(url)
        for link in tab.evaluate("[...document.links].map(link => link.href.split('#')[0])"):
            parts = urlsplit(link)
            kind = (parts.path, *sorted(parse_qs(parts.query)))
            if link.startswith(base) and kind not in seen and "format" not in kind and parts.path != "/go":
                seen.add(kind)
                queue.append(link)
        yield url.removeprefix(base)


def save(tab: Page, url: str, stem: Path) -> None:
    tab.goto(url)
    for (size, width), theme in product(WIDTHS.items(), ("light", "dark")):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme="dark" if theme == "dark" else "light")
        clip = {"x": 0, "y": 0, "width": width, "height": TALLEST}
        tab.screenshot(path=f"{stem}-{size}-{theme}.png", full_page=True, clip=clip)


def main() -> None:
    parser = ArgumentParser(description="Save every screen of the console.")
    parser.add_argument("store")
    parser.add_argument("folder", type=Path)
    parser.add_argument("screens", nargs="*")
    options = parser.parse_args()
    serve = ["forager", "serve", "--store", options.store, "--port", "0", "--json"]
    with subprocess.Popen([sys.executable, "-m", "scrapy", *serve], stdout=subprocess.PIPE) as server:
        try:
            if not (line := server.stdout.readline()):
                sys.exit("The console did not start.")
            base = json.loads(line)["url"]
            with sync_playwright() as playwright:
                tab = playwright.chromium.launch(
                    executable_path=shutil.which("chromium") or shutil.which("google-chrome"),
                    args=["--no-proxy-server", "--host-resolver-rules=MAP * 127.0.0.1"],
                ).new_page()
                for number, screen in enumerate(options.screens or list(screens(tab, base))):
                    name = re.match(r"\w*", screen)[0] or "overview"
                    save(tab, base + screen, options.folder / f"{number:02}-{name}")
                    print(f"{number:02}-{name}: /{screen}")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
