"""Finds what an item duplicates, among the documents in the store and those on their way there."""

from collections.abc import Mapping
from typing import Any

from scrapy.utils.asyncio import sleep

from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import Document
from scrapy_forager.model.transaction import CommitResult
from scrapy_forager.model.visits import Visit
from scrapy_forager.options import Options
from scrapy_forager.pages.urls import key_of, without_credentials
from scrapy_forager.pipelines.claims import BandsMet, Claim, Claims
from scrapy_forager.policies.duplicates.comparison import Comparison, Match, Pending
from scrapy_forager.policies.duplicates.displacing import is_plainer
from scrapy_forager.policies.duplicates.similarity import Content
from scrapy_forager.scheduler_ext.tracker import Output
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import CUT

_USUAL_FIELDS = ("text", "content", "body")
_BETWEEN_ASKS = 0.05
_LARGE_TEXT = 200_000  # hashing more than this would hold up the event loop


class Originals:
    def __init__(self, options: Options, writer: StoreWriter) -> None:
        fields = options.dedupe_fields or _USUAL_FIELDS
        self._comparison = Comparison(fields, options.dedupe_key, options.dedupe_threshold)
        self._claims = Claims()
        self._writer = writer
        # Where all that the store holds has passed through here, most texts need no trip to its thread.
        self._bands_met = BandsMet() if writer.is_sole_writer else None
        self._writer.after_commit.append(self._committed)

    async def claim(self, item: Mapping[str, Any], output: Output) -> Match | Document | None:
        """The item's original, or else its own document, which awaits `decide`; None for a short text."""
        visit, comparison = output.visit, self._comparison
        content = comparison.content(item)
        if not content.text:
            return None
        if visit.decision.bands is not None and content.text == visit.decision.fields["text"]:
            bands = comparison.bands(item, Content(content.title, content.text, visit.decision.bands))
        elif len(content.text) > _LARGE_TEXT:
            bands = await self._writer.call(comparison.bands, item, content)
        else:
            bands = comparison.bands(item, content)
        if not bands:
            return None
        key = key_of(repr((visit.source, output.number)).encode())
        url = visit.url or without_credentials(str(item.get("url") or ""))  # an item of `start` has no page
        document = Document(
            key, visit.source, bands, {"url": url, "title": content.title, "text": content.text}
        )
        if CUT in visit.decision.fields:
            document.fields[CUT] = visit.decision.fields[CUT]
        # A claim is entered before the store is asked, and left after it is committed: none is missed.
        self._claims.enter(document, visit)
        if self._bands_met and not self._bands_met.meet(bands):
            return document
        try:
            match = await self._in_flight(document, content) or await self._stored(document, content)
        except Exception:
            self.decide(document, kept=False)  # or its copies would wait for ever
            raise
        if match and match.document.source == visit.moved_from:  # its former self
            return document
        if match and visit.is_page(output.value) and is_plainer(url, match.document.fields["url"]):
            visit.displace(match.document.source, match.similarity)
            return document
        if match:
            self.decide(document, kept=False)
        return match or document

    def decide(self, document: Document, *, kept: bool) -> None:
        self._claims.decide(document, kept=kept)
        self._tell_cluster(document, kept=kept)

    def _tell_cluster(self, document: Document, *, kept: bool) -> None:
        if cluster := self._writer.store.cluster:
            cluster.settle(id(document), kept=kept)

    async def _in_flight(self, document: Document, content: Content) -> Match | None:
        compared: set[Claim] = set()
        # Rivals that a later pipeline drops make room for others among the likeliest.
        while rivals := [rival for rival in self._claims.rivals(document) if rival not in compared]:
            compared.update(rivals)
            for rival in rivals:
                match = await self._writer.call(self._comparison.match, document, content, rival.document)
                if match and await rival.holds():
                    return match
            if all(rival.kept is not False for rival in rivals):
                break
        return None

    async def _stored(self, document: Document, content: Content) -> Match | None:
        writer, look_up = self._writer, self._comparison.stored_match
        try:
            while True:
                found = await writer.call(look_up, writer.store, document, content, id(document))
                if not isinstance(found, Pending):
                    return found
                await sleep(_BETWEEN_ASKS)
        except ForagerError as error:
            writer.fail(error)
            return None

    def _committed(self, visits: list[Visit], result: CommitResult) -> None:
        for visit in visits:
            for document in visit.documents:
                self._claims.leave(document)
                self._tell_cluster(document, kept=False)
