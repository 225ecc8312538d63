"""What a visit has to report of its page: that it is new, has changed or is gone."""

from collections.abc import Iterator
from datetime import UTC, datetime

from scrapy.http import Response

from scrapy_forager.pages.changes import has_changed, incidental_links
from scrapy_forager.pages.document import Page
from scrapy_forager.scheduler_ext.lifecycle import ends_page
from scrapy_forager.scheduler_ext.outcomes import Visit
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.spiders.items import Change, PageItem, page_item
from scrapy_forager.store.records import Entry, State


async def change_of(session: Session, visit: Visit, entry: Entry, page: Page) -> Change | None:
    if entry.state is not State.STORED:
        return "new"
    visit.changed = await session.journal.call(_compare, session, visit, entry, page)
    return "changed" if visit.changed else None


def _compare(session: Session, visit: Visit, entry: Entry, page: Page) -> bool:
    store = session.journal.store
    earlier = store.documents([entry.key]).get(entry.key)
    today = datetime.fromtimestamp(visit.at, UTC).date()
    if earlier is None or has_changed(earlier.fields["text"], page, today):
        return True
    if added := set(visit.links or ()).difference(*store.links([entry.key]).values()):
        visit.news = list(added.difference(map(session.page_key, incidental_links(page))))
    return False


def gone(visit: Visit, response: Response | None) -> Iterator[PageItem]:
    if visit.entry and visit.entry.state is State.STORED and visit.verdict and ends_page(visit.verdict):
        yield page_item(visit.entry, visit.at, "gone", response, None)
