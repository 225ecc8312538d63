"""What a visit has to report of its page: that it is new, has changed or is gone."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from scrapy.http import Response

from scrapy_forager.pages.changes import has_changed, incidental_links, is_retitled
from scrapy_forager.pages.document import Page
from scrapy_forager.scheduler_ext.lifecycle import ends_page
from scrapy_forager.scheduler_ext.outcomes import Verdict, Visit
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.spiders.items import Change, PageItem, page_item
from scrapy_forager.store.format import UNREPORTED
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
    if earlier is None or is_retitled(earlier.fields["title"], page, today):
        return True
    if has_changed(earlier.fields["text"], page, today):
        return True
    note_news(session, visit, page, *store.links([entry.key]).values())
    return False


def note_news(session: Session, visit: Visit, page: Page, *known: Iterable[int]) -> None:
    """Note the links that, if they are new to the crawl, are a reason to return to the page."""
    if added := set(visit.links or ()).difference(*known):
        visit.news = list(added.difference(map(session.page_key, incidental_links(page))))


def gone(visit: Visit, response: Response | None) -> Iterator[PageItem]:
    if not ((entry := visit.entry) and visit.verdict):
        return
    if due := entry.recall().get(UNREPORTED):
        visit.memo[UNREPORTED] = None
        visit.verdict = Verdict(State.REDIRECT, entry.reason, entry.target, due=due)
    if due or (entry.state is State.STORED and ends_page(visit.verdict)):
        yield page_item(entry, visit.at, "gone", response, None)
