"""Where a Chromium is."""

import os
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from scrapy_forager.errors import ForagerError

INSTALL = "pip install 'scrapy-forager[browser]' && playwright install --only-shell chromium"

_DOWNLOADED = (
    "chromium_headless_shell-*/*/chrome-headless-shell",
    "chromium_headless_shell-*/*/chrome-headless-shell.exe",
    "chromium_headless_shell-*/*/headless_shell",
    "chromium_headless_shell-*/*/headless_shell.exe",
    "chromium-*/*/chrome",
    "chromium-*/*/chrome.exe",
    "chromium-*/*/*.app/Contents/MacOS/*",
)
_INSTALLED = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%LocalAppData%\Google\Chrome\Application\chrome.exe",
    r"%ProgramFiles(x86)%\Microsoft\Edge\Application\msedge.exe",
)


def find_browser(named: str | None) -> str | None:
    """The path of a Chromium that Playwright can drive. None if either is missing. It starts no process."""
    playwright = find_spec("playwright")
    if not (playwright and playwright.origin and find_spec("psutil")):
        if named:
            raise ForagerError(f"FORAGER_BROWSER needs the extra `browser`: {INSTALL}")
        return None
    if not named:
        return next(filter(None, map(shutil.which, _candidates(Path(playwright.origin).parent))), None)
    if found := shutil.which(str(Path(named).expanduser())):
        return found
    raise ForagerError(f"FORAGER_BROWSER names {named}, which is no executable. To get a browser: {INSTALL}")


def _candidates(package: Path) -> Iterator[str]:
    folder = _downloads(package)
    for pattern in _DOWNLOADED:
        # The newest revision is first: they are numbers of one width.
        yield from map(str, sorted(folder.glob(pattern), reverse=True))
    yield from map(os.path.expandvars, _INSTALLED)


def _downloads(package: Path) -> Path:
    """Where `playwright install` puts browsers. To ask Playwright would start its driver."""
    if chosen := os.environ.get("PLAYWRIGHT_BROWSERS_PATH"):
        return package / "driver/package/.local-browsers" if chosen == "0" else Path(chosen)
    caches = {"darwin": "~/Library/Caches", "win32": os.environ.get("LOCALAPPDATA")}
    cache = caches.get(sys.platform, os.environ.get("XDG_CACHE_HOME")) or "~/.cache"
    return Path(os.path.expanduser(cache), "ms-playwright")  # noqa: PTH111 (Path raises without a home)
