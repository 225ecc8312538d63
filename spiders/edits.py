"""Changes to seeds, as messages in a store's inbox."""

from collections.abc import Sequence

from scrapy_forager.spiders.brief import Standing
from scrapy_forager.store.base import Store
from scrapy_forager.store.records import Message

SEEDS = "seeds"  # the kind of message

_PORTION = 1_000


def messages_for(edits: Sequence[Standing]) -> list[Message]:
    return [{"kind": SEEDS, "edits": edits[at : at + _PORTION]} for at in range(0, len(edits), _PORTION)]


def edits_in(messages: Sequence[tuple[int, Message]]) -> list[Standing]:
    return [
        Standing(*edit) for _, message in messages if message["kind"] == SEEDS for edit in message["edits"]
    ]


def pending_edits(store: Store) -> list[Standing]:
    edits, after = [], 0
    while messages := store.inbox(after, _PORTION):
        edits += edits_in(messages)
        after = messages[-1][0]
    return edits
