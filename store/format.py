"""The stored format. A change to a string or an order here needs a new VERSION and a step in migration.py."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

from scrapy_forager.model.reasons import read_reason
from scrapy_forager.model.records import State, UrlRecord

VERSION = 2

# The tables in SQLite, which are hashes in Redis. redis/common.lua has the names that its scripts need.
RECORDS, CRAWL_STATE, SITE_STATE = "entries", "facts", "lore"
METADATA = "memo"  # the column, of records and of hosts
HOST_METADATA = "host_memos"  # the hash

_T = TypeVar("_T")


class Layout:
    """How a class is stored: `attribute="stored name"`, in the stored order."""

    def __init__(self, /, **names: str) -> None:
        self.attributes, self.names = list(names), list(names.values())
        self._attribute_of = dict(zip(self.names, self.attributes, strict=True))
        get = attrgetter(*names)
        self.to_row: Callable[[Any], tuple[Any, ...]] = get if len(names) > 1 else lambda one: (get(one),)

    def from_row(self, cls: Callable[..., _T], row: Sequence[Any]) -> _T:
        """What a short row lacks takes its default."""
        return cls(**dict(zip(self.attributes[: len(row)], row, strict=True)))

    def without(self, other: "Layout") -> "Layout":
        return Layout(**{part: name for name, part in self._attribute_of.items() if name not in other.names})

    def save(self, value: Any) -> dict[str, Any]:
        return dict(zip(self.names, self.to_row(value), strict=True))

    def load(self, cls: Callable[..., _T], saved: Mapping[str, Any]) -> _T:
        return cls(**{self._attribute_of[name]: value for name, value in saved.items()})


# A ROW is stored as a list, and KEYS as an object. RECORD_ROW also names the columns in SQLite.
# fmt: off
RECORD_ROW = Layout(url="url", host="host", depth="depth", number="number", rank="rank",
    past_rank="past_rank", cash="cash", backlinks="backlinks", votes="votes", bloat="bloat", shares="shares",
    seed_priority="seed_priority", promise="promise", detours="detours", key="key", url_key="url_key",
    state="state", reason="reason", waiting="waiting", trust="trust", priority="priority", score="score",
    request="request", via="via", target="target", similarity="similarity", due="due", failures="failures",
    strikes="strikes", history="history", metadata=METADATA)
CHANGE_ROW = Layout(key="key", url="url", change="change", reason="reason", version="version", at="at")
SIGNALS_ROW = Layout(key="key", rank="rank", cash="cash", backlinks="backlinks", votes="votes", bloat="bloat",
    shares="shares", seed_priority="seed_priority", score="score")
WORKER_STATUS_ROW = Layout(region="region", wants_hosts="wants_hosts", starting="starting", bans="bans")
SEED_ROW = Layout(url="url", version="version", scope="scope", priority="priority", login="login")
CLUSTERS_ROW = Layout(tallies="tallies")
HISTOGRAM_ROW = Layout(bands="bands")
QUOTA_ROW = Layout(quality="quality", reachable="reachable", used="used", used_at="used_at",
    in_force="in_force")
STALLS_ROW = Layout(last_yield="last_yield", last_visit="last_visit", changes="changes",
    longest_pause="longest_pause", empty_visits="empty_visits", lost="lost")
HISTORY_ROW = Layout(returns="returns", quiet="quiet", lull="lull", changes="changes",
    prior_weight="prior_weight")
DATES_ROW = Layout(right="right", wrong="wrong")
SAMPLE_ROW = Layout(name="name", marks="marks", clauses="clauses", length="length")
RENDERINGS_ROW = Layout(pages="pages", samples="samples", paid="paid", credit="credit",
    has_passed="has_passed")
FORM_ANSWER_ROW = Layout(size="size", signature="signature", new="new")
WITNESS_ROW = Layout(url="url", access="access", anonymous="anonymous")
BANS_KEYS = Layout(revision="revision", sites="sites", pages="pages")
EDIT_KEYS = Layout(before="before", after="after", place="place", evidence="evidence")
SPEC_KEYS = Layout(seeds="seeds", moved="moved", allow="allow", deny="deny", limits="limits",
    priorities="priorities", topic="topic", topic_hops="topic_hops", logins="logins", versions="versions",
    moved_from="moved_from", reads_pdfs="reads_pdfs", keep="keep")
PROFILE_KEYS = Layout(clusters="clusters", rates="rates", claims="claims", quota="quota", stalls="stalls",
    returns="returns", daily_quota="daily_quota")
TALLY_KEYS = Layout(spent="spent", fruitful="fruitful", passed="passed", readings="readings",
    highest="highest", without_text="without_text", last_grade="last_grade", good_run="good_run")
RULE_KEYS = Layout(agreeing="agreeing", digests="digests", refuted="refuted", values="values",
    scripts="scripts", skipped="skipped", checks="checks", next_check="next_check",
    holds_elsewhere="holds_elsewhere")
PLACE_KEYS = Layout(at="at", answers="answers", trusted="trusted")
PROBE_KEYS = Layout(url="url", status="status", title="title", text="text", links="links", target="target",
    asks_password="asks_password", scripted="scripted", is_permanent="is_permanent", sets_task="sets_task")
FOUND_FORM_KEYS = Layout(form="form", page="page", frame="frame", words="words")
FORM_KEYS = Layout(action="action", inputs="inputs", encoding="encoding", exclusion="exclusion")
INPUT_KEYS = Layout(name="name", options="options", labels="labels", is_box="is_box", is_filter="is_filter")
ASKED_KEYS = Layout(form="form", query="query")
OPEN_QUERY_KEYS = Layout(query="query", awaited="awaited", read="read", marks="marks", new="new",
    failed="failed", same_as="same_as", place="place")
TEMPLATE_KEYS = Layout(inputs="inputs", status="status", queries="queries", filled="filled",
    distinct="distinct", records="records", stale="stale", empty="empty")
VOCABULARY_KEYS = Layout(counts="counts", gains="gains", drawn="drawn")
PULSE_KEYS = Layout(at="at", rate="rate", last_fetch="last_fetch", failed="failed", retry_at="retry_at",
    troubles="troubles", curve="curve")
TROUBLE_ROW = Layout(host="host", since="since", cause="cause", failures="failures", patience="patience")
# fmt: on

# The keys of a record's metadata.
ACTS = "acts"  # how a link to it has shown that it logs out or acts
ASKED = "form_query"  # the form and the query that led to it
CHANGED_AT = "changed"  # when its text was last new
CLAIMED = "claimed"  # the name of the record of dates that its next visit adds to
DISPLACED = "displaced"  # the key, URL and similarity of a plainer address that is kept in its place
ETAG, MODIFIED = "etag", "modified"  # its ETag and Last-Modified headers
FIRST_VISIT = "first_visit"  # when that was, once the history is too short to hold it
HELD_FORMS = "forms"  # the action, the identity and the exclusion of each of its forms
HELD_FIELDS = "fields"  # which of ON_REQUEST were wanted at its last whole answer
HINT_LEVEL = "hint_level"  # of a sitemap or a feed: 1, and 1 more for each index above it
HOP = "hop"  # the kind of redirect that its last visit gave
DEAD_END = "dead end"  # as a HOP: it led to an error page, and was not followed
HITS = "hits"  # how often it was chosen among search results
LISTED = "listed"  # of a sitemap or a feed: the reason that its last reading gave
MOVED_FROM = "moved_from"  # the key of the page that it stands in for
NAMED_FOR = "named_for"  # of a sitemap: a URL of the site whose robots.txt leads to it
NEWS_AT = "news"  # of a sitemap or a feed: when it last had news
NOT_BEFORE = "not_before"  # the earliest time for its next visit
NOT_MODIFIED = "not_modified"  # how many 304s in a row it has answered
PLAN = "plan"  # how it changes: six values as `Plan.saved` lists them, then perhaps a HISTORY_ROW
QUALITY = "quality"  # its score when it was last read
RESULT = "form_result"  # whether it answers a search form
REWRITTEN_AT = "rewritten"  # when its text was last replaced without a change
SKIPPED_AS = "skipped_as"  # of a forgotten URL: the reason for which it had been passed over
STATED = "stated"  # the latest date that a sitemap or a feed gave for it
SUBMITTED = "submitted"  # when the crawl was last told of it
SUBMITTED_DEAD = "submitted_dead"  # it was submitted as dead, and has not had its turn since
UNASKED = "unasked"  # the times of those turns in its history that were only to report it
UNREPORTED = "unreported"  # it has yet to be reported as gone; the value is when it was due

# The names of crawl state.
ARGUMENTS = "arguments"  # the digest of an unfinished run's arguments
BANS = "bans"  # the pages and sites that were forgotten, as BANS_KEYS
BANS_REPORTED = "bans_reported"  # their revision, and the time in the change log, that the feed has heard of
BARE_LINKS = "bare_links"  # whether some pages may have only the keys of their links, as in format 1
BLOAT = "bloat"  # how far each domain has outgrown the links to it
DEDUPE = "dedupe"  # the threshold, the fields and the key of the last run's duplicate filter
FOUND, VISITED = "found", "visited"  # the counts of URLs and of visits
GUESSES = "guesses"  # those that the last run acted on
IN_MEMORY = "requests_in_memory"  # whether the store lacks requests that were waiting
MIGRATING = "migrating"  # true until the steps of the migration have all run
ORDER = "order"  # the crawl order by which the waiting URLs are scored
PULSE = "pulse "  # followed by a worker's number: its progress in its latest run, as PULSE_KEYS
PUSHED_AT = "pushed_at"  # when a worker last read something from a scrapy-redis spider's key
QUOTA_USED = "quota "  # followed by a site: how much of its daily quota it has used
RANKED, RANKED_WHOLE = "ranked", "ranked_whole"  # the count of visits at the last ranking, and last whole one
REFRESH = "refresh"  # when the latest refresh began
ROBOTS_META = "robots_meta"  # by site, and under "" for all others: whether the last run obeyed it
RUN = "run"  # when the last run began, and how it ended
SHELLS = "shells"  # whether some pages wait for a run that can render them
SPEC = "spec"  # what the crawl was asked to collect
TEXT_DIRECTORY = "text_directory"  # where the texts are, if Redis does not hold them
UNFINISHED = "unfinished_copy"  # present while the store is being copied into
WATCHING = "watching"  # whether the last run was a watch
WITH_COOKIES = "sites_with_cookies"  # in the last run
WITH_PASSWORDS = "seeds_with_passwords"  # the seeds that were given with one

# The kinds of site state. A name is a kind, a space and what it is about.
ALIAS = "alias"  # of a stem: the key of the one alias that is fetched
CLOAKING = "cloaking"  # of a host: the pages that differ for a browser
DATES = "dates"  # of a host and a kind of listing: how often its dates were right
EMPTY_MONTH = "empty-month"  # of a mark: the key of the first month of a calendar that had it
FEED_CHECKPOINT = "feed"  # of an output file: how far it is written
FORM, PROGRESS = "form", "form-progress"  # of a form: how it was first met, and how far it is explored
FORM_RECORD = "form-record"  # of a host and a mark: a result page has shown that record
FORMS, SITE_FEEDS = "forms", "feeds"  # of a host: its forms, and the keys of its feeds
JUNK = "junk"  # of a site: what its patterns have yielded, and its rules for parameters
NOISE = "noise"  # of a URL pattern and a place: the latest pages on which it differed at a second fetch
OUTPUTS = "output"  # of a feed or a folder of WARC files, in words: a run has written pages there
RENDERINGS = "renderings"  # of a site: what a browser has added to the pages of its patterns
REVISITS = "revisits"  # of a host: how its pages change
SITE_TEMPLATE = "template"  # of an origin: a sample of its pages, which shows what they repeat
SOFT_404 = "soft-404"  # of a host: its answers to made-up addresses
WITNESSES = "witnesses"  # of an origin: pages that it has shown under a login, as WITNESS_ROW

# The kinds of message.
FETCH, DEAD = "fetch", "dead"  # a `url` was submitted to be fetched, or as dead
FORGET = "forget"  # its `urls` and `sites` are to be forgotten, or with `undo` let in; `id` tells it apart
HIT = "hit"  # a `url` was chosen among search results
SEEDS = "seeds"  # its `edits` change seeds

# A document's fields beyond those of its item.
ON_REQUEST = ("data", "html")  # stored only under FORAGER_FIELDS
BULKY = ("markdown", *ON_REQUEST)
ADULT = "adult"  # true if it labels itself so
COMPARED = "compared"  # the text by which duplicates are found, where that is not its own
CUT = "cut"  # the marks of the furniture that was cut from its text
DIFF = "diff"  # from the version before it
EXTRA = "extra"  # the fields that a subclass of the spider has added
OUTLINE = "outline"  # its headings and anchors, for search
PASSED_OVER = "passed_over"  # the differences that were noise when it was stored, as EDIT_KEYS
SOURCE = "source"  # of a rendered page: the digest of the text that it had before
VERSION_ID = "version"  # tells it from the page's other versions; absent, and so 0, in format 1

STATES = {state.value: state for state in State}
# Many records are read, and arguments by position cost much less than by name.
_as_arguments = itemgetter(
    *(RECORD_ROW.attributes.index(part.name) for part in fields(UrlRecord) if part.compare)
)


def record_from_row(row: Sequence[Any]) -> UrlRecord:
    """Both back ends read every record through this. A state that is none raises KeyError."""
    record = UrlRecord(*_as_arguments(row))
    record.state, record.reason = STATES[record.state], read_reason(record.reason)
    return record
