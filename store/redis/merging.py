"""Two workers have changed one record at the same time: what to keep of each change."""

from dataclasses import replace
from operator import attrgetter

from scrapy_forager.model.records import State, UrlRecord

_course = attrgetter("state", "reason", "waiting", "priority", "request", "target", "due", "url")


def merged(base: UrlRecord | None, mine: UrlRecord, theirs: UrlRecord) -> UrlRecord:
    """`mine` was made from `base`, and `theirs` is in the store. Neither visit is lost, and no URL."""
    base = base or UrlRecord("", "")
    leader, other = (mine, theirs) if _prevails(mine, theirs, base) else (theirs, mine)
    result = replace(leader, as_read=theirs.as_read)
    is_asked_for_anew = base.waiting and other.waiting and other.priority > max(base.priority, 0)
    if is_asked_for_anew and leader.history != base.history:  # that visit may have come too early
        result.waiting, result.priority, result.request = True, other.priority, other.request
    for name in ("rank", "cash", "backlinks", "votes"):
        values = getattr(mine, name), getattr(theirs, name)
        both_found_it = base.state is State.UNKNOWN  # and each gave it what a new URL starts with
        setattr(result, name, max(values) if both_found_it else sum(values) - getattr(base, name))
    for names, best in ((("depth", "detours"), min), (("promise", "shares", "seed_priority", "trust"), max)):
        for name in names:
            setattr(result, name, best(getattr(mine, name), getattr(theirs, name)))
    if mine.metadata != theirs.metadata:
        before, after, result.metadata = base.read_metadata(), mine.read_metadata(), theirs.metadata
        result.update_metadata(
            {name: after.get(name) for name in before | after if after.get(name) != before.get(name)}
        )
    return result


def _prevails(mine: UrlRecord, theirs: UrlRecord, base: UrlRecord) -> bool:
    """Whether my state holds. A visit beats any other change, and then queuing beats passing over."""

    def standing(record: UrlRecord) -> tuple[bool, bool, bool]:
        return record.history != base.history, _course(record) != _course(base), record.waiting

    return standing(mine) > standing(theirs) or not any(standing(theirs)[:2])
