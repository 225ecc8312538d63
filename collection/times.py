"""Times as people give them, and as the change log has them: in microseconds."""

import re
from datetime import UTC, date, datetime, timedelta

from scrapy_forager.errors import ForagerError

Time = str | date | timedelta  # ISO 8601 or a span back from now such as `7d`; without a zone, in UTC

_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SPAN = re.compile(rf"(\d+(?:\.\d+)?) ?([{''.join(_UNITS)}])")


def microseconds(time: Time) -> int:
    try:
        moment = time if isinstance(time, datetime | timedelta) else _read(str(time).strip())
        if isinstance(moment, timedelta):
            moment = datetime.now(UTC) - abs(moment)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MICROSECOND
    except (ValueError, OverflowError):
        raise ForagerError(
            f"{time!r} is not a time. Give a date or a moment in ISO 8601, such as 2026-03-01 or"
            " 2026-03-01T09:30+01:00, or a span back from now, such as 30m, 12h, 7d or 2w."
        ) from None


def _read(text: str) -> datetime | timedelta:
    if span := _SPAN.fullmatch(text):
        return timedelta(**{_UNITS[span[2]]: float(span[1])})
    return datetime.fromisoformat(text.upper())


def exact_moment(at: int) -> str:
    return (_EPOCH + at * _MICROSECOND).isoformat(timespec="microseconds")
