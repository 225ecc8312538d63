import sys

import pytest

from scrapy_forager.browser.finding import find_browser
from scrapy_forager.errors import ForagerError

SYSTEM = "bin/chromium"
FULL = "chromium-1200/chrome-linux64/chrome"
OLD_SHELL = "chromium_headless_shell-1100/chrome-headless-shell-linux64/chrome-headless-shell"
SHELL = OLD_SHELL.replace("1100", "1200")

CASES = {
    "the system's": ([SYSTEM], SYSTEM),
    "Playwright's comes first": ([SYSTEM, FULL], FULL),
    "its newest headless shell is preferred": ([FULL, OLD_SHELL, SHELL], SHELL),
}


@pytest.mark.parametrize(("present", "expected"), CASES.values(), ids=CASES)
def test_found(tmp_path, monkeypatch, present, expected):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    for name in present:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch(0o755)
    assert find_browser(None) == str(tmp_path / expected)


def test_named(tmp_path):
    assert find_browser(sys.executable) == sys.executable
    with pytest.raises(ForagerError, match=r"no executable.*playwright install"):
        find_browser(str(tmp_path))


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    assert find_browser(None) is None
    with pytest.raises(ForagerError, match="needs the extra"):
        find_browser(sys.executable)
