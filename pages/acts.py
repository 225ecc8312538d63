"""Whether a link logs out or acts, as its address, its markup or its words show.

A verb counts where it stands as a command, as in `/posts/7/delete`, and not within a title, as in
`/docs/how-to-delete-a-user`.
"""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from scrapy_forager.pages import wording
from scrapy_forager.pages.parsing import Element
from scrapy_forager.pages.urls import route_as_path, without_route
from scrapy_forager.pages.wording import find, plain


class Act(NamedTuple):
    sign: str  # for people
    logs_out: bool = False
    by_get: bool = True  # else a script sends another method, and a plain link to the address only reads


_LONGEST_COMMAND = 40

_DEEDS = f"""{wording.LOGS_OUT} {wording.DESTROYS} {wording.DEEDS} {wording.REMOVES}
    upvote downvote like unlike dislike follow unfollow unwatch add_to_wishlist mark_as_read mark_read
    mark_all_read mark_all_as_read empty_cart clear_cart cart_add basket_add cart_clear in_den_warenkorb
    ajouter_au_panier añadir_al_carrito aggiungi_al_carrello adicionar_ao_carrinho do_koszyka в_корзину
    加入购物车 加入購物車 カートに入れる reauth
"""
# These need an object or a command's place: "Cancel" only leads back, and `/create` is many a page's name.
_CHANGES = f"{_DEEDS} {wording.ALTERS} del ban block mark clear reset restore revert toggle unpublish"
# The words that a command has beside its verb.
_OBJECTS = re.compile(
    r"\b(?:this|my|me|all|now|do|up|down|from|permanently|forever|move to|special|account|profile|user"
    r"|customer|member|session|post|comment|item|entry|message|thread|topic|page|file|cart|basket|coupon)\b"
)
_FIRST_WORDS = frozenset(
    spelling.encode()
    for verb in _DEEDS.split()
    for spelling in (verb.partition("_")[0], verb.replace("_", ""))
)
_LOWER_LETTERS = bytes(code if bytes([code]).islower() else ord(" ") for code in bytes(range(256)).lower())
_REFERENCE = """
    doc docs documentation manual* handbook guide* tutorial* reference help faq* kb support learn how_to
    glossary tag tags category categories hilfe aide ayuda
"""
# Such a section may be a program, with a login of its own and commands below its entries.
_PUBLISHING = "wiki blog* news article*"
_FORM_TOKEN = re.compile(
    r"csrf|xsrf|sesskey|sectok|form_?(?:key|hash)|(?:authenticity|verification|security|form)_?token"
    r"|^_token$|^[0-9a-f]{32}$|(?:(?<![a-z])|wp|ajax|(?-i:(?<=[a-z])(?=N)))nonce$",  # not "annonce"
    re.IGNORECASE,
)
_TOKEN = re.compile(r"(?:token|^auth)$", re.IGNORECASE)
_PAGING = re.compile(r"pag|next|prev|continu|cursor|skip|resum", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*(?:\d|[a-z][A-Z]))\S{8,}|[a-f]{8,}")
_ID = re.compile(r"\d+|[0-9a-f-]{16,}")
_DATED = re.compile(r"/(?:19|20)\d\d/\d\d?/")
_ENDING = re.compile(r"\.(?:(php|aspx?|jsp|cfm|cgi|pl|do|action)|\w{2,5})$")
_ASIDE = re.compile(r"[(\[].*")  # as the name in "Log out (ann)"
_METHODS = ("data-method", "data-turbo-method", "data-ajax-method")
_CONFIRMATIONS = ("data-confirm", "data-turbo-confirm", "data-ajax-confirm", "hx-confirm")
_TELLING = frozenset({*_METHODS, *_CONFIRMATIONS, "onclick"})
_CONFIRMS = re.compile(r"confirm\w*\s*\(", re.IGNORECASE)


@lru_cache(maxsize=4096)
def act_in_address(url: str) -> Act | None:
    if "#" in url:  # the server may act on the document's address, and a script on the route
        return act_in_address(without_route(url)) or act_in_address(route_as_path(url))
    parts = urlsplit(url)
    parameters = parse_qsl(parts.query.replace(";", "&"), keep_blank_values=True)
    verb = _verb_in_query(parameters) or _verb_in_path(unquote(parts.path), parameters)
    act = _saying("its address", verb)
    for name, value in parameters:
        is_token = _TOKEN.search(name) and _RANDOM.fullmatch(value) and not _PAGING.search(name)
        if is_token or (value and _FORM_TOKEN.search(name)):
            return Act("it carries a form token", bool(act and act.logs_out))
    return act


def act_in_markup(link: Element) -> Act | None:
    if not _TELLING.isdisjoint(link.attrs):
        if any((link.attr(name) or "get").lower() != "get" for name in _METHODS):
            return Act("its link is sent by another method than GET", by_get=False)
        if any(map(link.attr, _CONFIRMATIONS)) or _CONFIRMS.search(link.attr("onclick") or ""):
            return Act("its link asks for confirmation")
    return _act_in_relations(rel) if (rel := link.attr("rel")) else None


@lru_cache(maxsize=64)
def _act_in_relations(rel: str) -> Act | None:
    # `follow` is a common slip for the opposite of `nofollow`.
    relations = [one for one in rel.lower().split()[:10] if not one.endswith("follow")]
    return _saying("its link's rel", next(filter(None, map(_command, relations)), None))


def act_in_label(label: str, url: str) -> Act | None:
    if len(label) > _LONGEST_COMMAND:
        return None
    # A quick look first, since every link of every page comes here.
    if label.isascii() and _FIRST_WORDS.isdisjoint(label.encode().translate(_LOWER_LETTERS).split()):
        return None
    if not (verb := _command(label)):
        return None
    parts = urlsplit(route_as_path(url))
    steps = unquote(parts.path).strip("/").split("/")
    is_home = not (steps[0] or parts.query)  # a script does the work, and the address is a stand-in
    if not find(wording.LOGS_OUT, [verb]) and _is_only_name(label, steps, parse_qsl(parts.query)):
        return None
    is_titled = len(plain(steps[-1]).split()) > 2 or _is_for_reading(parts.path, steps[:-1])
    is_article = is_titled and not (parts.query or any(map(_ID.fullmatch, steps[-2:-1])))
    return None if is_home or is_article else _saying("its link", verb)


def _is_only_name(label: str, steps: list[str], parameters: list[tuple[str, str]]) -> bool:
    """Whether the label is a page's name, and the address has nothing else for a command to act on."""
    if not parameters:
        return _ends_in_title(steps) and plain(steps[-1]) == plain(label)
    (name, value), *others = parameters
    return not others and name in ("id", "title") and plain(value) == plain(label)


def _ends_in_title(steps: list[str]) -> bool:
    """As `/w/Vote`. A program that capitalises commands does so throughout, as `/Account/Delete`."""
    return steps[0].islower() and steps[-1][:1].isupper() and not any(map(_ID.fullmatch, steps))


def _saying(subject: str, verb: str | None) -> Act | None:
    return Act(f"{subject} says '{verb}'", bool(find(wording.LOGS_OUT, [verb]))) if verb else None


@lru_cache(maxsize=8192)
def _command(text: str, verbs: str = _DEEDS, other_words: int = 0) -> str | None:
    """The verb of a text that has little else."""
    words = plain(_ASIDE.sub("", text) or text)
    if not (verb := find(verbs, [words])):
        return None
    verb = find(verbs, [words], whole=True) or verb  # one phrase may begin another
    rest = re.findall(r"\w+", _OBJECTS.sub("", words.replace(verb, " ", 1)))
    is_title = verb >= wording.FIRST_UNSPACED and len("".join(rest)) > 2  # there a sentence is one word
    return verb if len(rest) <= other_words and not is_title else None


def _verb_in_query(parameters: list[tuple[str, str]]) -> str | None:
    is_signed = any(name == "hash" for name, _ in parameters)  # alone, a hash may name a commit or a file
    for name, value in parameters:
        if is_signed and (verb := _command(name, f"{_DEEDS} mark watch bookmark", 1)):
            return verb
        if find(f"{wording.COMMANDS} a", [name], whole=True):
            verb = _command(value, _CHANGES, 2) or find(f"{wording.RUN_TOGETHER} *logout", [value])
        elif name in ("route", "r", "q", "title", "page") and re.search("[/:]", value):  # it holds a path
            verb = _verb_in_path(value, [one for one in parameters if one[0] != name])
        else:
            verb = _command(name) or (None if find(wording.SEARCHES, [name]) else _logout_in(value))
        if verb:
            return verb
    return None


def _logout_in(value: str) -> str | None:
    return find(wording.LOGS_OUT, [value], whole=True) if value.islower() else None


def _verb_in_path(path: str, parameters: list[tuple[str, str]]) -> str | None:
    steps = [step.partition(";")[0] for step in path.strip("/").split("/")]
    is_dated = _DATED.search(path)
    for at, step in enumerate(steps):
        ending = _ENDING.search(step)
        name, is_script = _ENDING.sub("", step), bool(ending and ending[1])
        has_id = not is_dated and any(map(_ID.fullmatch, steps[max(at - 1, 0) : at] + steps[at + 1 : at + 2]))
        is_last = at == len(steps) - 1
        has_object = has_id or (is_last and bool(parameters))
        if is_script:  # a script's name is no title
            verb = _command(name, f"{_CHANGES if has_object else _DEEDS} post_new", 1)
        elif _is_for_reading(path, steps[:at]) and ":" not in step:
            names_one = is_last and any(_ID.fullmatch(value) for _, value in parameters)
            is_program = not (is_dated or ending or find(_REFERENCE, steps[:at], whole=True))
            is_below_entry = is_program and at > 1 and _is_for_reading(path, steps[: at - 1])
            # There a number may be a version, or an article's own.
            is_command = has_id or (
                step.islower() and (names_one or is_below_entry or (is_program and has_object))
            )
            verb = find(_DEEDS, [name], whole=True) if is_command else None
            verb = verb or (_logout_in(name) if is_program or steps[:at] == ["support"] else None)
        elif has_object:
            verb = _command(name, _CHANGES) or _command(name, _DEEDS, int("-" not in name))
        else:
            is_title = is_last and _ends_in_title(steps) and " " not in plain(name)
            verb = _command(name, wording.LOGS_OUT if is_title else _DEEDS)
        if verb:
            return verb
    pairs = [" ".join(pair) for pair in pairwise(steps) if all(map(str.isalpha, pair))]  # as /cart/add
    return None if _is_for_reading(path, steps) else find(_DEEDS, pairs, whole=True)


def _is_for_reading(path: str, sections: list[str]) -> bool:
    return bool(_DATED.search(path) or find(f"{_REFERENCE} {_PUBLISHING}", sections, whole=True))
