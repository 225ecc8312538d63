"""Two workers have changed one entry at the same time: what to keep of each change."""

from dataclasses import replace
from operator import attrgetter

from scrapy_forager.store.records import Entry, State

_course = attrgetter("state", "reason", "waiting", "priority", "request", "target", "due", "url")


def merged(base: Entry | None, mine: Entry, theirs: Entry) -> Entry:
    """`mine` was made from `base`, and `theirs` is in the store. Neither visit is lost, and no URL."""
    base = base or Entry("", "")
    leader, other = (mine, theirs) if _leads(mine, theirs, base) else (theirs, mine)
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
    if mine.memo != theirs.memo:
        before, after, result.memo = base.recall(), mine.recall(), theirs.memo
        result.remember(
            {name: after.get(name) for name in before | after if after.get(name) != before.get(name)}
        )
    return result


def _leads(mine: Entry, theirs: Entry, base: Entry) -> bool:
    """Whether my state holds. A visit beats any other change, and then queuing beats passing over."""

    def standing(entry: Entry) -> tuple[bool, bool, bool]:
        return entry.history != base.history, _course(entry) != _course(base), entry.waiting

    return standing(mine) > standing(theirs) or not any(standing(theirs)[:2])
