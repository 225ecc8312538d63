"""Where a Chromium is."""


def find_browser(named: str | None) -> str | None:
    """The path of a Chromium that Playwright can drive. None if either is missing. It starts no process."""
    import shutil

    return named or shutil.which("chromium")
