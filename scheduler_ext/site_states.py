"""One kind of site state, kept in memory for the sites in use."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from cachetools import LRUCache

from scrapy_forager.scheduler_ext.waiting import SingleFlight
from scrapy_forager.scheduler_ext.writer import StoreWriter

_SITES_IN_MEMORY = 1_000


class Saveable(Protocol):
    def saved(self) -> Any: ...


_S = TypeVar("_S", bound=Saveable)


class SiteStates(Generic[_S]):
    def __init__(self, writer: StoreWriter, kind: str, restore: Callable[[Any], _S]) -> None:
        """`restore` takes what was saved, or None."""
        self._writer, self._kind, self._restore = writer, kind, restore
        self._states: LRUCache[str, _S] = LRUCache(_SITES_IN_MEMORY)
        self._loads: SingleFlight[str, _S] = SingleFlight()

    async def of(self, site: str) -> _S:
        return self._states.get(site) or await self._loads.run(site, lambda: self._load(site))

    def save(self, site: str, state: _S) -> None:
        self._writer.set_site_state(f"{self._kind} {site}", state.saved())

    async def _load(self, site: str) -> _S:
        state = self._states[site] = self._restore(await self._writer.site_state(f"{self._kind} {site}"))
        return state
