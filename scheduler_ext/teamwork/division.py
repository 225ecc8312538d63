"""How many hosts a worker should hold. Each works that out for itself, from the same roll."""

from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

from scrapy_forager.store.crew import ANY_NUMBER, Roll, Worker


class Share(NamedTuple):
    regions: list[str]
    hosts: int


def shares(roll: Roll, regions_held: Iterable[str] = ()) -> list[Share]:
    """Its own region's hosts come first. All workers share those of no region, or of one without a worker."""
    mine = roll.me.card.region
    staffed = {worker.card.region for worker in (roll.me, *roll.others)} - {""}
    known = {"", *roll.ready, *regions_held}
    colleagues = [worker for worker in roll.others if worker.card.region == mine]
    return [
        *([_share(roll, [mine], colleagues)] if mine else []),
        _share(roll, sorted(known - staffed), roll.others),
        Share(sorted(staffed - {mine}), 0),
    ]


def _share(roll: Roll, regions: list[str], others: list[Worker]) -> Share:
    """An equal part, among those who could use more. A worker that has its hands full keeps what it has."""
    rivals = [worker for worker in others if worker.card.wants_hosts]
    if not rivals:
        return Share(regions, ANY_NUMBER)
    counts = (roll.ready, roll.me.hosts, *(rival.hosts for rival in rivals))
    total = sum(count.get(region, 0) for count in counts for region in regions)
    return Share(regions, ceil(total / (1 + len(rivals))))
