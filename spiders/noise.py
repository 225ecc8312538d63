"""Keeps the tallies of noisy places in the store's site state."""

from collections.abc import Sequence
from dataclasses import replace

from cachetools import TTLCache

from scrapy_forager.model.edits import Edit, Evidence
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.policies.changes.places import after_second_fetch, is_known_noise
from scrapy_forager.policies.revisits.schedule import Plan
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import NOISE

_REMEMBERED = 4096
_FRESH_FOR = 300.0  # other workers write them too


class NoisyPlaces:
    """What a second fetch shows holds at once, since the pattern's other pages are due at the same time."""

    def __init__(self, writer: StoreWriter) -> None:
        self._writer = writer
        self._tallies: TTLCache[str, list[int]] = TTLCache(_REMEMBERED, _FRESH_FOR)

    async def recall(self, record: UrlRecord, page: ParsedPage, passed_over: Sequence[Edit]) -> ParsedPage:
        """The page as unchanged, if all its edits are at noisy places; otherwise as it is."""
        plan = Plan.of(record.read_metadata())
        returns = plan.track.history.returns if plan else 0
        for edit in (edit for edit in page.edits if not edit.evidence):
            if not is_known_noise(edit, await self._tally(record, edit), record.key, returns, passed_over):
                return page
        edits = [replace(edit, evidence=edit.evidence or Evidence.NOISY_PLACE) for edit in page.edits]
        return replace(page, changed=False, edits=edits)

    async def learn(self, record: UrlRecord, edits: Sequence[Edit]) -> None:
        """From the edits of a second fetch."""
        for edit in (edit for edit in edits if edit.place is not None):
            known, name = await self._tally(record, edit), _name(record, edit)
            if (pages := after_second_fetch(known, record.key, is_noise=bool(edit.evidence))) != known:
                self._tallies[name] = pages
                self._writer.set_site_state(name, pages or None)

    async def _tally(self, record: UrlRecord, edit: Edit) -> list[int]:
        if (pages := self._tallies.get(name := _name(record, edit))) is not None:
            return pages
        saved = await self._writer.site_state(name)
        return self._tallies.setdefault(name, saved or [])  # another page may have been noted meanwhile


def _name(record: UrlRecord, edit: Edit) -> str:
    return f"{NOISE} {pattern_of(record.url).name} {edit.place}"
