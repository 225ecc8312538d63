"""The geometry of the charts. Positions are percentages, so that a chart fits any width."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import count
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scrapy_forager.policies.lifecycle import DAY

_POINTS = 160
_MOST_TICKS = 4  # whose labels fit on a phone
_MOST_LINES = 6
_HOUR = 3600
_TIME_STEPS = (
    *(1, 2, 5, 10, 15, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30)),
    *(_HOUR * hours for hours in (1, 2, 3, 6, 12)),
    *(DAY * days for days in (1, 2, 4, 7, 14, 30, 60, 120)),
)
# A gap that is longer than both of these is a rest between runs, and no part of a site's pace.
_REST = 300.0
_REST_IN_GAPS = 10


class Tick(NamedTuple):
    at: float
    label: str


class Growth(NamedTuple):
    """Running totals over time, each lying on those before it."""

    start: float
    end: float
    areas: list[tuple[str, str]]  # a name and its outline, the hindmost first
    times: list[Tick]
    amounts: list[Tick]


def growth(events: Mapping[str, Sequence[float]], until: float) -> Growth | None:
    series = {name: np.sort(times) for name, times in events.items() if len(times)}
    if not series:
        return None
    start = min(times[0] for times in series.values())
    end = max(until, start + 1, *(times[-1] for times in series.values()))
    moments = np.linspace(start, end, _POINTS)
    levels = np.cumsum([np.searchsorted(times, moments, "right") for times in series.values()], axis=0)
    return _stacked(list(series), levels, start, end)


def run_curve(curve: Sequence[Sequence[float]]) -> Growth | None:
    """From times, each with the number of fetches until then."""
    if not (curve and curve[-1][1]):
        return None
    times, totals = np.array(curve).T
    start, end = times[0], max(times[-1], times[0] + 1)
    level = np.interp(np.linspace(start, end, _POINTS), times, totals)
    return _stacked(["plain"], np.array([level]), start, end)


def _stacked(names: list[str], levels: NDArray[Any], start: float, end: float) -> Growth:
    step = _round_step(levels[-1][-1] / _MOST_LINES)
    top = ceil(levels[-1][-1] / step) * step
    areas = [(name, _outline(level / top)) for name, level in zip(names, levels, strict=True)]
    amounts = [Tick(100 - 100 * amount / top, _short(amount)) for amount in range(0, top + 1, step)]
    return Growth(start, end, areas[::-1], _time_ticks(start, end), amounts)


def _outline(heights: Sequence[float]) -> str:
    points = (f"{100 * at / (_POINTS - 1):.2f},{100 - 100 * height:.1f}" for at, height in enumerate(heights))
    return f"0,100 {' '.join(points)} 100,100"


def _round_step(least: float) -> int:
    steps: Iterator[int] = (digit * 10**power for power in count() for digit in (1, 2, 5))
    return next(step for step in steps if step >= least)


def _short(amount: int) -> str:
    return f"{amount / 1e6:g}M" if amount >= 1e6 else f"{amount / 1e3:g}k" if amount >= 1e4 else f"{amount:,}"


def _time_ticks(start: float, end: float) -> list[Tick]:
    least = (end - start) / _MOST_TICKS
    step = int(next((step for step in _TIME_STEPS if step >= least), ceil(least / DAY) * DAY))
    forms = ((60, "%H:%M:%S"), (6 * _HOUR, "%H:%M"), (DAY, "%a %H:%M"), (60 * DAY, "%d %b"))
    form = next((form for under, form in forms if step < under), "%b %Y")
    return [
        Tick(100 * (at - start) / (end - start), datetime.fromtimestamp(at, UTC).strftime(form))
        for at in range(ceil(start / step) * step, int(end) + 1, step)
    ]


def pace(times: Sequence[float]) -> float | None:
    """The mean seconds between a site's visits, while it was being visited."""
    gaps = np.diff(np.sort(times))
    if not len(gaps):
        return None
    return float(gaps[gaps <= max(_REST, _REST_IN_GAPS * np.median(gaps))].mean())
