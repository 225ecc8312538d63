"""A page that is stored as one way gave it, and now comes by the other. Like is compared with like."""

from dataclasses import replace

from scrapy_forager.pages.parsed import ParsedPage, Version


def as_source(page: ParsedPage, previous: Version | None) -> ParsedPage:
    """A page as it came. While its source says the same, the fuller text that a browser gave stays."""
    if not (previous and page.reading) or previous.source is None:
        return page
    is_same = not page.changed or page.reading.digest == previous.source
    return replace(page, was_rendered=True, changed=not is_same, is_as_stored=is_same, edits=())


def as_rendered(page: ParsedPage, source: ParsedPage, previous: Version | None) -> ParsedPage:
    """A page as a browser has built it from `source`."""
    page = replace(page, source=source.reading.digest if source.reading else 0)
    if previous and previous.source is None:
        return replace(page, changed=source.changed, is_as_stored=False, edits=())
    # The next comparison of sources needs the latest digest.
    return replace(page, is_as_stored=False) if previous and previous.source != page.source else page
