"""Whether a form only searches. One that might do anything else is never sent.

The words of acts and of personal data rule a form out. Since no list has them all, a form whose button says
something unknown must also show that it searches.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote_plus, urlsplit

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages import wording
from scrapy_forager.pages.wording import find, first_word, plain


class Control(NamedTuple):
    kind: str  # an input's type, `select` or `textarea`
    names: str
    label: str
    values: list[str]
    autocomplete: str


class Outline(NamedTuple):
    method: str
    target: str | None
    names: str
    captions: str
    before: list[str]  # the words right before it, then its heading. They may be about something else
    controls: list[Control]


_PERSONAL_AUTOFILL = re.compile(
    r"\b(?:name|nickname|username|password|one-time-code|email|tel|cc|bday|sex|street-address|address-line\d)\b"
)
_MAIL_ADDRESS = re.compile(r"\w+@\w+\.\w+")
_REFUSED_KINDS = {
    "password": Reason(Code.PASSWORD, "it asks for one"),
    "file": Reason(Code.UPLOAD, "it sends a file"),
    "email": Reason(Code.PERSONAL_DATA, "it asks for an e-mail address"),
    "tel": Reason(Code.PERSONAL_DATA, "it asks for a telephone number"),
    "textarea": Reason(Code.NOT_A_SEARCH, "it takes a long text"),
}
_SUBMITS = ("submit", "image")
_BUTTONS = (*_SUBMITS, "button", "reset")
_CHOICES = ("select", "radio", "checkbox")
_SORT_ORDER = re.compile(r"\b(?:order(?:ed)? by|sort(?:ing)? order)\b", re.IGNORECASE)


class _Signs(NamedTuple):
    """How plainly a form says that it searches."""

    path: str
    last_step: str  # of the path, with the query
    pressed: str
    button_searches: bool
    declares: bool  # by a button or the end of its address, or it has a search box and no other
    searches: bool  # by any of its names
    narrows: bool  # a menu sorts, or starts from "all"

    @classmethod
    def of(cls, form: Outline) -> "_Signs":
        address = urlsplit(form.target or "")
        steps = [step for step in address.path.split("/") if any(map(str.isalpha, step))] or [""]
        path, last_step = (unquote_plus(f"{part} {address.query}") for part in (address.path, steps[-1]))
        submits = [field.label for field in form.controls if field.kind in _SUBMITS]
        pressed = submits[0] if submits else ""
        fields = [field for field in form.controls if field.kind not in _CHOICES]
        names = [f"{field.kind} {field.names}" for field in fields]
        boxes = [f"{field.kind} {field.names}" for field in fields if field.kind in ("text", "search")]
        is_plain = not any(map(str.isalpha, pressed)) or find(
            f"{wording.NEUTRAL} apply", [pressed], whole=True
        )
        button_searches = bool(
            find(wording.SEARCHES, [pressed]) or find(wording.SHOWS, [first_word(pressed)])
        )
        declares = button_searches or bool(
            find(wording.SEARCHES, [*submits, last_step])
            or (is_plain and len(boxes) == 1 and find(wording.SEARCHES, boxes))
        )
        searches = declares or bool(
            find(wording.SEARCHES, [path, form.names, *names])
            or (not boxes and find(wording.SHOWS, [last_step]))
        )
        menus = [text for f in form.controls if f.kind in _CHOICES for text in (f.names, *f.values[:1])]
        return cls(
            path, last_step, pressed, button_searches, declares, searches, bool(find(wording.LISTS, menus))
        )


def exclusion_of(form: Outline) -> Reason | None:
    return next(_objections(form), None)


def _objections(form: Outline) -> Iterator[Reason]:
    yield from (_REFUSED_KINDS[field.kind] for field in form.controls if field.kind in _REFUSED_KINDS)
    if form.method in ("post", "dialog", "put", "patch", "delete"):
        yield Reason(Code.NOT_GET, f"its method is {form.method.upper()}")
    if form.target is None:
        yield Reason(Code.NOT_HTTP, "its action is no web address")
    signs = _Signs.of(form)
    for field in form.controls:
        if word := _personal_word(field, signs):
            yield Reason(Code.PERSONAL_DATA, f"it asks for '{word}'")
    if word := _act_in(form, signs):
        yield Reason(Code.ACTS, f"it says '{word}'")
    if not signs.searches and (doubt := _doubt(form, signs)):
        yield Reason(Code.NOT_A_SEARCH, doubt)


def _doubt(form: Outline, signs: _Signs) -> str | None:
    """Of a form that nowhere says that it searches."""
    if signs.narrows:
        return None
    asked = [field for field in form.controls if field.kind not in (*_BUTTONS, "hidden")]
    groups = {(field.kind, field.names.partition(" ")[0]) for field in asked}
    if [kind for kind, _ in groups] == ["radio"] and plain(signs.pressed) not in ("", "go"):
        return "it asks one question, as a poll does"
    only_menus = all(field.kind in _CHOICES for field in asked)
    is_harmless = (
        not any(map(str.isalpha, signs.pressed))
        or find(wording.NEUTRAL, [signs.pressed], whole=True)
        or (only_menus and find(wording.FETCHES, [first_word(signs.pressed)]))
        or (only_menus and len(asked) > 1 and find("apply", [signs.pressed], whole=True))
    )
    return None if is_harmless else f"nothing shows that '{signs.pressed[:40]}' only searches"


def _personal_word(field: Control, signs: _Signs) -> str | None:
    """A menu can offer telephones, and a search box can suggest them, without asking for one."""
    if field.kind in _BUTTONS or (field.kind == "hidden" and signs.declares):
        return None
    if stated := _PERSONAL_AUTOFILL.search(field.autocomplete.lower()):
        return stated[0]
    if field.kind in _CHOICES:
        return find("birth* dob", [field.names])
    if field.kind == "hidden":
        return find(f"{wording.PERSONAL} {wording.FULL_NAMES}", [field.names])
    said = " ".join([field.label, *field.values])  # a box's first value may be its prompt
    if field.kind == "text" and (address := _MAIL_ADDRESS.search(said)):
        return address[0]
    texts = [field.names] if field.kind == "search" or find(wording.SEARCHES, [said]) else [field.names, said]
    word = find(wording.PERSONAL, texts)
    if word or find(wording.SOUGHT, texts):
        return word
    may_be_sought = signs.searches or field.kind != "text"
    return find(wording.FULL_NAMES, texts) or find(wording.PERSONAL_OR_SOUGHT, [] if may_be_sought else texts)


def _act_in(form: Outline, signs: _Signs) -> str | None:
    about = [form.names, form.captions]
    before = [] if signs.searches else form.before
    # A search may stand in a site's section for orders.
    commands, offers, hidden = [signs.last_step if signs.button_searches else signs.path], [], []
    deeds: list[str] = []
    for field in form.controls:
        if field.kind in _SUBMITS or (field.kind == "button" and not signs.declares):
            deeds += [field.label, *field.values, "" if signs.declares else field.names]
        elif field.kind in ("hidden", *_CHOICES):
            is_command = any(find(wording.COMMANDS, [name], whole=True) for name in field.names.split())
            if is_command and (field.kind == "hidden" or not signs.button_searches):
                commands += [field.label, *field.values]
            offers += [field.label, *field.values]
            hidden += [field.names, *field.values] * (field.kind == "hidden")
    names = [field.names for field in form.controls]
    labels = [field.label for field in form.controls if field.kind != "radio"]
    deeds += commands
    prose = [] if signs.searches else about + before[: not signs.narrows]
    return (
        find(wording.ACTS, [signs.path, *about, *before, *deeds, *names, *labels])
        or find(wording.RUN_TOGETHER, commands)
        or find(wording.VERBS, deeds + [_SORT_ORDER.sub("", text) for text in prose])
        or find(wording.SENDS, [] if signs.declares else deeds + prose)
        or find(wording.SENDS, [text for text in deeds if " " in plain(text)])  # as "Send me results"
        or find(wording.VERBS_OR_NOUNS, [] if signs.declares else deeds)
        or find(wording.INVITES, [] if signs.searches else about + before)
        or find(wording.TIDIES, [first_word(signs.pressed)])
        or find("remove cancel", [] if signs.declares else map(first_word, labels))
        or find(
            f"{wording.ACTS} {wording.VERBS}", [] if signs.declares else _without_order(hidden), whole=True
        )
        or find("post put patch", [*commands[1:], signs.pressed], whole=True)
        or find(f"{wording.DESTROYS} subscribe", offers)
        or find("qty quantity", names)
    )


def _without_order(texts: list[str]) -> list[str]:
    """A hidden `order` sorts."""
    return [text for text in texts if "order" not in text.lower()]
