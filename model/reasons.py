"""Why a URL is in its state. Logic reads a reason's code; the particulars are for people."""

from enum import StrEnum
from functools import lru_cache
from typing import Self


class Code(StrEnum):
    """The values are stored, and public."""

    NONE = ""
    WAITING, DEMOTED, SUBMITTED, NOT_SEEN = "waiting", "demoted", "submitted", "not-seen"
    FETCHED, UNCHANGED, KEPT, DAMAGED = "fetched", "unchanged", "kept", "damaged"
    PERMANENT, TEMPORARY = "permanent", "temporary"
    NEAR_DUPLICATE, ALIAS = "near-duplicate", "alias"
    SOFT_404, TRAP, THIN, CHEATING = "soft-404", "trap", "thin", "cheating"

    ROBOTS, ROBOTS_UNAVAILABLE, NOFOLLOW, NOINDEX = "robots", "robots-unavailable", "nofollow", "noindex"
    DENIED_ADDRESS, PRIVATE_ADDRESS = "denied-address", "private-address"
    NO_LOGIN, STALE_LOGIN = "no-login", "stale-login"

    DNS, CONNECTION, TLS, TIMEOUT = "dns", "connection", "tls", "timeout"
    REDIRECT_LOOP, TOO_MANY_REDIRECTS = "redirect-loop", "too-many-redirects"
    CHALLENGE, CUT_SHORT, SITE_NOTICE, SITE_CLOSED = "challenge", "cut-short", "site-notice", "site-closed"
    UNREADABLE, UNREADABLE_PDF, UNREADABLE_REQUEST = "unreadable", "unreadable-pdf", "unreadable-request"
    RENDER_FAILED = "render-failed"

    OUT_OF_SCOPE, DENIED, NOT_ALLOWED, TOO_DEEP = "out-of-scope", "denied", "not-allowed", "too-deep"
    NOT_KEPT, FORGOTTEN = "not-kept", "forgotten"
    OFF_TOPIC, BEYOND_TOPIC_HOPS = "off-topic", "beyond-topic-hops"
    MIDDLEWARE, SPIDER_ERROR = "middleware", "spider-error"
    PIPELINE, PIPELINE_ERROR = "pipeline", "pipeline-error"

    FILE_TYPE, NOT_HTML = "file-type", "not-html"
    SITEMAP, SITEMAP_INDEX, FEED, BAD_SITEMAP_OR_FEED = (
        "sitemap",
        "sitemap-index",
        "feed",
        "bad-sitemap-or-feed",
    )

    URL_TOO_LONG, TOO_LARGE, TOO_SLOW = "url-too-long", "too-large", "too-slow"
    TOO_MANY_TAGS, TOO_MANY_LINKS, TOO_DEEPLY_NESTED = "too-many-tags", "too-many-links", "too-deeply-nested"
    TOO_MANY_INDEXES, TOO_MANY_FEEDS, TOO_MANY_FORMS = "too-many-indexes", "too-many-feeds", "too-many-forms"

    NO_NEW_RECORDS, FORM_VARIANT = "no-new-records", "form-variant"
    PAST_THE_END, OVER_BUDGET = "past-the-end", "over-budget"
    # Why a form is never sent. Under a login, ACTS holds for links too.
    NOT_GET, NOT_HTTP, NOT_A_SEARCH, ACTS = "not-get", "not-http", "not-a-search", "acts"
    PASSWORD, UPLOAD, PERSONAL_DATA = "password", "upload", "personal-data"

    @classmethod
    def http(cls, status: int) -> Self:
        return cls(f"http-{status}")

    @classmethod
    def _missing_(cls, value: object) -> Self:
        """Any status has a code, and a store may hold one that is no longer given."""
        code = str.__new__(cls, value)
        code._name_ = code._value_ = str(value)
        return code


GUESSES = (Code.TRAP, Code.ALIAS, Code.SOFT_404, Code.THIN, Code.CHEATING)  # that withhold a URL


class Reason(str):
    """As text, which is how it is stored and shown: the code, then perhaps a colon and the particulars."""

    code: Code
    particulars: str

    def __new__(cls, code: Code, particulars: str = "") -> Self:
        reason = super().__new__(cls, f"{code}: {particulars}" if particulars else code.value)
        reason.code, reason.particulars = code, particulars
        return reason

    def __reduce__(self) -> tuple[type[Self], tuple[Code, str]]:
        return type(self), (self.code, self.particulars)


@lru_cache(maxsize=256)
def read_reason(text: str) -> Reason:
    code, _, particulars = text.partition(":")
    return Reason(Code(code), particulars.removeprefix(" "))
