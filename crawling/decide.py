"""What a visit has to report of its page: that it is new, has changed or is gone."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from scrapy.http import Response

from scrapy_forager.model.items import Change, PageItem, page_item
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.visits import Verdict, Visit
from scrapy_forager.pages.changes import has_changed, incidental_links, is_retitled
from scrapy_forager.pages.document import Page
from scrapy_forager.policies.lifecycle import ends_page
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.store.format import UNREPORTED


async def change_of(context: CrawlContext, visit: Visit, record: UrlRecord, page: Page) -> Change | None:
    if record.state is not State.STORED:
        return "new"
    visit.changed = await context.writer.call(_compare, context, visit, record, page)
    return "changed" if visit.changed else None


def _compare(context: CrawlContext, visit: Visit, record: UrlRecord, page: Page) -> bool:
    store = context.writer.store
    earlier = store.documents([record.key]).get(record.key)
    today = datetime.fromtimestamp(visit.at, UTC).date()
    if earlier is None or is_retitled(earlier.fields["title"], page, today):
        return True
    if has_changed(earlier.fields["text"], page, today):
        return True
    note_news(context, visit, page, *store.links([record.key]).values())
    return False


def note_news(context: CrawlContext, visit: Visit, page: Page, *known: Iterable[int]) -> None:
    """Note the links that, if they are new to the crawl, are a reason to return to the page."""
    if added := set(visit.links or ()).difference(*known):
        visit.news = list(added.difference(map(context.page_key, incidental_links(page))))


def gone(visit: Visit, response: Response | None) -> Iterator[PageItem]:
    if not ((record := visit.record) and visit.verdict):
        return
    if due := record.read_metadata().get(UNREPORTED):
        visit.metadata[UNREPORTED] = None
        visit.verdict = Verdict(State.REDIRECT, record.reason, record.target, due=due)
    if due or (record.state is State.STORED and ends_page(visit.verdict)):
        yield page_item(record, visit.at, "gone", response, None)
