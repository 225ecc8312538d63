from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browser import launch_options


# Playwright keeps an event loop running, which other modules' tests must not meet.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**launch_options("MAP * 127.0.0.1"))


@pytest.fixture
def tab(browser):
    """The test fails if a page opens a dialog, breaks its own policy, or loads anything but its refreshes."""
    tab, trouble = browser.new_page(), []

    def note(request):
        is_refresh = request.resource_type == "fetch" and urlsplit(request.url)[:2] == urlsplit(tab.url)[:2]
        if not (request.is_navigation_request() or is_refresh):
            trouble.append(request.url)

    tab.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    tab.on("console", lambda message: trouble.append(message.text))
    tab.on("pageerror", lambda error: trouble.append(str(error)))
    tab.on("request", note)
    yield tab
    tab.close()
    assert [found for found in trouble if "favicon" not in found and "Failed to load" not in found] == []
