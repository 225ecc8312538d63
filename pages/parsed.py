"""What goes into the one parse of an answer, and what comes out. Both may cross to another process."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scrapy_forager.model.edits import Edit
from scrapy_forager.model.items import PageType
from scrapy_forager.model.reasons import Reason
from scrapy_forager.model.template import Cut, Template
from scrapy_forager.model.visits import Reading
from scrapy_forager.pages.acts import Act
from scrapy_forager.pages.content.main_text import NO_SELECTORS, Selectors
from scrapy_forager.pages.forms.model import Form
from scrapy_forager.pages.forms.paging import Turns
from scrapy_forager.pages.forms.results import Results
from scrapy_forager.pages.links import Wordings
from scrapy_forager.pages.metadata import Metadata
from scrapy_forager.pages.redirects import Redirect
from scrapy_forager.pages.sitemaps import Listing


class Version(NamedTuple):
    title: str
    text: str
    cut: Sequence[int] = ()  # the marks of the furniture that was cut from it
    source: int | None = None  # if it was rendered: the digest of its text before that
    markdown: str = ""  # of a first fetch


class FormQuery(NamedTuple):
    """What a result page answers."""

    form: Form
    echoes: list[str]  # what the page may repeat of its query
    frame: list[int]  # the marks of what the form's own page shows


@dataclass(frozen=True, slots=True)
class ParseJob:
    url: str
    body: bytes
    media_type: str | None = None  # HTML, XHTML or PDF; None for a file that is no page
    encoding: str = "utf-8"
    refresh_header: str | None = None
    rating_header: str = ""
    selectors: Selectors = NO_SELECTORS
    wants_acts: bool = False
    rendered: bool = False  # the body is a browser's, whose scripts have run
    navigation: str | None = None  # where they went
    # The rest is for a page that may be stored.
    to_store: bool = False
    wants_anchors: bool = False
    wants_bands: bool = False
    wants_traits: bool = False
    fields: Collection[str] = ()  # the bulky ones that are wanted
    listing_limit: int = 0  # the bytes that it may unpack to as a sitemap or a feed; 0 if it is none
    previous: Version | None = None  # as it is stored
    stored: Mapping[str, Any] = field(default_factory=dict)  # its metadata and its bulky fields
    passed_over: Sequence[Edit] = ()  # when that was stored
    first_fetch: Version | None = None  # where this is a second one
    is_seed: bool = False
    known_forms: Collection[str] | None = None  # the identities of its host's forms; None to read no forms
    query: FormQuery | None = None
    template: Template | None = None  # of its site; None for an answer that is not to be stored
    wants_sample: bool = False


@dataclass(frozen=True, slots=True)
class ParsedPage:
    """The fields that `Page` has too mean the same here."""

    url: str
    is_page: bool = False
    problem: Reason | None = None  # why it could not be read, and so reads as an empty page
    listing: Listing | None = None
    encoding: str = "utf-8"
    title: str = ""
    text: str = ""
    uncut_text: str = ""  # with the furniture, and so the same before and after a template is learned
    links: Mapping[str, bool] = field(default_factory=dict)
    acts: Mapping[str, Act] = field(default_factory=dict)
    canonical: str | None = None
    robots: Mapping[str, Sequence[str]] = field(default_factory=dict)
    redirect: Redirect | None = None  # it may be a reload, which counts only with a new cookie
    is_stub: bool = False  # it holds nothing but that redirect
    sets_task: bool = False  # it has a script, a form, a frame or a refresh: some way to pass a challenge
    has_scripts: bool = False
    is_shell: bool = False  # it has scripts, and nothing of its own
    reading: Reading | None = None
    source: int | None = None  # as in Version
    was_rendered: bool = False  # it is not, while its stored version is
    # The rest is there as far as the job asked for it.
    language: str | None = None
    metadata: Metadata = field(default_factory=Metadata)
    page_type: PageType | None = None
    is_adult: bool = False  # by its own label
    feeds: Sequence[str] = ()
    anchors: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, Collection[str]] = field(default_factory=dict)
    headings: Sequence[str] = ()
    keywords: str = ""
    markdown: str = ""
    page_links: Wordings = field(default_factory=dict)
    diff: str | None = None
    data: Mapping[str, Any] | None = None
    html: str | None = None
    traits: frozenset[int] = frozenset()
    bands: tuple[int, ...] | None = None
    changed: bool = True  # against the previous version
    edits: Sequence[Edit] = ()  # where it differs from that in short blocks alone
    is_as_stored: bool = False  # to the letter
    incidental_links: Collection[str] = ()
    forms: Sequence[Form] = ()
    form_frame: list[int] | None = None  # where a form is new: the marks of all that the page shows
    form_words: Sequence[str] = ()  # and the first words to try in its text boxes
    results: Results | None = None
    turns: Turns | None = None
    cut: Cut | None = None
