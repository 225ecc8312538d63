"""Whether an answer is a notice that stands in for a page: "not found", "removed" or "sign in".

Answers are compared by their titles and main texts, less what they echo of their addresses. A notice may
differ from the answers to made-up addresses only where those differ among themselves.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from urllib.parse import unquote, unquote_plus, urlsplit

from scrapy_forager.pages.minhash import tokenise
from scrapy_forager.pages.urls import origin_of, route_as_path
from scrapy_forager.policies.junk.soft404 import addresses
from scrapy_forager.policies.junk.soft404.wording import says_back_soon, says_missing, says_sign_in

# Sizes are in UTF-8 bytes, which weigh a Chinese character about as much as it says.
TINY, BRIEF, SHORT, LONGEST = 200, 450, 700, 6000

_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s|[。！？]")
_SERIAL = re.compile(
    r"\b(?:\d{4}-\d\d-\d\d[T ]?)?\d\d?:\d\d[\d:.]*Z?|\b(?=[\w-]{0,40}\d)[0-9a-fA-F-]{6,40}\b"
)
_FEWEST_FIXED_WORDS = 3

_Sentence = tuple[int, ...]


@dataclass(frozen=True)
class Answer:
    url: str
    status: int = 200
    title: str = ""
    text: str = ""
    links: Collection[str] = ()
    target: str | None = None  # where it redirects
    asks_password: bool = False
    scripted: bool = False
    is_permanent: bool = False  # its redirect
    sets_task: bool = False  # it has a script, a form, a frame or a refresh: some way to pass a challenge

    @cached_property
    def size(self) -> int:
        return len(self.text.encode(errors="replace"))

    @cached_property
    def heading(self) -> str:
        return self.text.partition("\n")[0][:TINY]

    @cached_property
    def says_missing(self) -> bool:
        return says_missing(self._message)

    @cached_property
    def says_back_soon(self) -> bool:
        return says_back_soon(self._message) and not self.says_missing

    @cached_property
    def may_echo(self) -> bool:
        """A notice may quote the address, but is not named after it."""
        path = urlsplit(route_as_path(self.url)).path
        quotes = any(form in self.text and form not in self.title for form in (path, unquote(path)))
        return quotes or self.says_missing

    @cached_property
    def _message(self) -> str:
        """A longer page may well be about missing things, so there only its title counts."""
        if self.size > LONGEST:
            return ""
        return f"{self.title[:TINY]}\n{self.text if self.size <= SHORT else ''}"

    @property
    def is_page(self) -> bool:
        return self.status == 200 and self.target is None

    @property
    def is_error(self) -> bool:
        return self.status >= 400

    @property
    def leads_into_site(self) -> bool:
        """What stands in front of a site, as a firewall does, has none of its menus."""
        home = f"{origin_of(self.url)}/"
        return any(
            link.startswith(home) and not link.startswith(f"{self.url}?")
            for link in set(self.links) - {self.url}
        )

    @property
    def is_shell(self) -> bool:
        """A frame for scripts to fill is the same at every address, the real ones too."""
        return self.scripted and not (self.links or self.says_missing)


def is_like(page: Answer, made_up: Sequence[Answer]) -> bool:
    """Whether a page says what the answers to made-up addresses, all of one shape, say."""
    if not resembles(page, made_up[0]):
        return False
    echo = _echo(page, *made_up)
    own, *others = (_sentences(answer.text, echo) for answer in (page, *made_up))
    fixed = others[0].intersection(*others)
    if not fixed <= own:
        return False
    rotating = max(_length(other - fixed) for other in others)
    if not rotating:
        return own == fixed and bool(fixed or page.says_missing)
    # Where most of the text changes with the address, it is the content.
    enough = page.says_missing or _length(fixed) >= max(_FEWEST_FIXED_WORDS, rotating / 2)
    return enough and _length(own - fixed) <= 2 * rotating + _FEWEST_FIXED_WORDS


def resembles(page: Answer, other: Answer) -> bool:
    """Whether two answers have one name, and may differ only by what rotates."""
    if not (page.is_page and other.is_page) or max(page.size, other.size) > LONGEST:
        return False
    echo = _echo(page, other)
    if _sentences(page.title[:TINY], echo) != _sentences(other.title[:TINY], echo):
        return False
    a, b = _sentences(page.text, echo), _sentences(other.text, echo)
    return a == b or bool(a & b)


def may_rotate(page: Answer, made_up: Sequence[Answer]) -> bool:
    """Whether a page has enough in common with these answers for one more to be worth asking for."""
    echo = _echo(page, *made_up)
    own, *others = (_sentences(answer.text, echo) for answer in (page, *made_up))
    shared = _length(own.intersection(*others))
    return page.says_missing or shared >= max(_FEWEST_FIXED_WORDS, _length(own) / 3)


def is_same_notice(a: Answer, b: Answer) -> bool:
    """Whether two answers give one message. Their titles may still be those of the pages that they hide."""
    if a.target or b.target:
        return addresses.without_query(a.target or "") == addresses.without_query(b.target or "")
    echo = _echo(a, b)
    ours, theirs = _sentences(a.text, echo), _sentences(b.text, echo)
    return _length(ours & theirs) >= 0.6 * max(_length(ours), _length(theirs))


def shows_site_is_up(witness: Answer, earlier: Answer | None, notice: Answer, *, strict: bool) -> bool:
    """Whether another page of a site shows that a notice is not all that the site has to give.

    A site may serve its home page for any address. Unless `strict`, such a "notice" is a sign of life.
    """
    if strict and earlier and witness.is_page and is_itself(earlier, witness):
        return True
    # Beside a 404 or a brief notice, only a page will do. A long one may be a site's new start.
    needs_page = notice.is_error or bool(strict and earlier and notice.size <= SHORT)
    if witness.target:
        is_elsewhere = witness.target != notice.url and not is_same_notice(witness, notice)
        return is_elsewhere and (bool(notice.target) or not needs_page)
    if not witness.is_page:
        return not needs_page and 400 <= witness.status < 500 and witness.status not in (403, 429)
    if notice.is_error and not (witness.title or witness.text or witness.sets_task):
        return True  # a file, such as a PDF
    if is_same_notice(witness, notice):
        return not strict and (is_same_notice(witness, earlier) if earlier else witness.size > SHORT)
    if notice.is_error:
        return (witness.size > SHORT or not earlier) and not (witness.says_back_soon or witness.says_missing)
    return not (earlier and lost_its_text(earlier, witness) and reads_as_notice(witness, earlier))


def may_be_the_original(page: Answer, made_up: Answer) -> bool:
    """Whether a page that a made-up address gives as well shows signs of being real all the same."""
    if addresses.is_home(page.url) or addresses.stands_above(page.url, made_up.url):
        return True
    if page.says_missing:
        return False
    name = _words(
        unquote_plus(addresses.without_query(page.url)).rstrip("/").rpartition("/")[2].split(".")[0]
    )
    own, theirs = set(page.links) - set(made_up.links), set(made_up.links) - set(page.links)
    return (
        bool(name and name <= _words(made_up.title) - _words(made_up.url))
        or len(own) > 2 * len(theirs)  # a listing says little, and its links are its content
        or addresses.has_neighbour(page.url, page.links)
    )


def lost_its_text(earlier: Answer, page: Answer) -> bool:
    """Whether a few new words have taken the place of a page's text, as they do not when it is cut short."""
    if page.size > BRIEF or page.size > earlier.size * (1.5 if _turned_away(earlier, page) else 0.4):
        return False
    return _old_share(earlier, page) < 0.7


def _old_share(earlier: Answer, page: Answer) -> float:
    """How much of a page's wording it had before."""
    words = tokenise(page.text.removeprefix(earlier.heading)[:LONGEST]).hashes.tolist()
    before = tokenise(earlier.text[:200_000]).hashes.tolist()
    pairs = set(pairwise(words))
    return len(pairs.intersection(pairwise(before))) / len(pairs) if pairs else 1.0


def is_replaced(earlier: Answer, page: Answer) -> bool:
    """Whether a page has neither its name nor its text any more."""
    if (page.title, page.heading) == (earlier.title, earlier.heading):
        return False
    return (
        _old_share(earlier, page) < 0.3
        if len(tokenise(page.text[:TINY]).hashes) > 1
        else page.size < earlier.size
    )


def is_itself(earlier: Answer, page: Answer) -> bool:
    return not (is_replaced(earlier, page) or lost_its_text(earlier, page))


def may_be_challenge(earlier: Answer, page: Answer) -> bool:
    """Whether what has taken a page's place may be a test that a visitor has to pass, in any language.

    A site's own notice leads back into the site. A challenge stands in front of it, or sets a task.
    """
    if page.says_missing or page.asks_password:
        return False
    is_stranger = is_replaced(earlier, page) and not _keeps_name(earlier, page)
    if not page.text:
        return page.sets_task
    if lost_its_text(earlier, page):
        signs = is_stranger + page.sets_task + (not page.leads_into_site)
        return signs >= 2
    return is_stranger and page.sets_task and not page.leads_into_site and page.size <= LONGEST


def reads_as_notice(page: Answer, earlier: Answer | None = None) -> bool:
    """Whether what is left of a page that lost its text is a notice, and not a short new version."""
    if page.size > BRIEF:
        return False
    if _is_worded_as_notice(page):
        return True
    renamed = earlier is None or (page.title != earlier.title and not _keeps_name(earlier, page))
    return renamed and (page.size <= TINY or page.asks_password)


def _keeps_name(earlier: Answer, page: Answer) -> bool:
    # The words that both titles have may be the site's name, so the heading is the better name.
    name = _words(earlier.heading) & _words(earlier.title) or _words(earlier.title)
    return len(name & _words(f"{page.title[:TINY]}\n{page.text}")) > 0.6 * len(name)


def _turned_away(earlier: Answer, page: Answer) -> bool:
    return page.title != earlier.title and _is_worded_as_notice(page) and not _is_worded_as_notice(earlier)


def _is_worded_as_notice(page: Answer) -> bool:
    return page.says_missing or says_sign_in(page.text[:BRIEF])


def _echo(*answers: Answer) -> frozenset[int]:
    """The words of the addresses. A page that only takes a name or a number from its own is no notice."""
    paths = [answer.url[len(origin_of(answer.url)) :] for answer in answers if answer.may_echo]
    return frozenset().union(*(_words(f"{path} {unquote_plus(path)}".replace(".", " ")) for path in paths))


def _words(text: str) -> frozenset[int]:
    return frozenset(word for sentence in _split(text) for word in sentence)


def _sentences(text: str, echo: frozenset[int]) -> set[_Sentence]:
    return {tuple(word for word in sentence if word not in echo) for sentence in _split(text)} - {()}


@lru_cache(maxsize=256)
def _split(text: str) -> list[_Sentence]:
    """Sentences, without clocks and request ids."""
    parts = _SENTENCE_END.split(_SERIAL.sub(" ", text[:LONGEST]))
    return [tuple(tokenise(part).hashes.tolist()) for part in parts if part.strip()]


def _length(sentences: set[_Sentence]) -> int:
    return sum(map(len, sentences))
