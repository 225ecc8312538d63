"""Reads a page's forms as a browser would send them."""

import re
from collections import defaultdict
from copy import copy
from itertools import islice
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from w3lib.encoding import resolve_encoding

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.forms.model import Form, Input
from scrapy_forager.pages.forms.safety import Control, Outline, exclusion_of
from scrapy_forager.pages.layout import fold, printable
from scrapy_forager.pages.parsing import Element
from scrapy_forager.pages.urls import resolve, without_route

_MOST_FORMS, _MOST_CONTROLS, _MOST_OPTIONS = 20, 1_000, 1_000
_LONGEST_TEXT, _LONGEST_LABEL = 200, 60
_CONTROLS = "input, select, textarea, button"
_NO_LABEL = f"{_CONTROLS}, a, form, script, style"
_PRESSED = ("submit", "image")
_NOT_BOXES = (
    "hidden", "number", "range", "date", "month", "week", "time", "datetime-local", "color", "url",
)  # fmt: skip
_ICON = re.compile(r"\b(?:trash|delete|remove|cart|search)\b")
_QUESTION = re.compile(r"\bconfirm\([^)]{0,200}")
_EVERYTHING = re.compile(
    r"\W*(?:(?:any\w*|all|both|no preference|select|choose|please"
    r"|alle|beliebig|tou[st]|toutes|tod[oa]s|cualquier\w*|tutt[ei]"
    r"|все|люб(?:ой|ая|ое|ые))\b.*|(?:全部|不限|所有|[请請][选選]|すべて|全て|指定なし|전체).*)?"
    r"|--.*--",
    re.IGNORECASE,
)


class _Option(NamedTuple):
    value: str
    label: str
    chosen: bool


def read_forms(page: Page) -> list[Form]:
    """Those that have anything to fill in or to press."""
    forms = page.select("form")[:_MOST_FORMS]
    if not forms:
        return []
    labels = {label.attr("for"): _text(label) for label in page.select("label[for]")[:_MOST_CONTROLS]}
    adopted = page.select(f":is({_CONTROLS})[form]")
    owned = ((form, _controls_of(form, adopted)) for form in forms)
    return [_read(page, form, controls, labels) for form, controls in owned if controls]


def _controls_of(form: Element, adopted: list[Element]) -> list[Element]:
    inside = form.select(_CONTROLS)
    # The parser empties a form that was opened between a table's rows. Browsers still send its fields.
    if (table := form.closest("table > form, tbody > form, tr > form") and form.closest("table")) is not None:
        inside = [control for control in table.select(_CONTROLS) if control.closest("form") in (None, form)]
    own = [control for control in inside if control.attr("form") is None]
    return own + [control for control in adopted if control.attr("form") == form.attr("id")]


def _read(page: Page, form: Element, controls: list[Element], labels: dict[str | None, str]) -> Form:
    button = next((control for control in controls if _kind(control) in _PRESSED), None)
    written, method = (
        (button is not None and button.attr(f"form{name}")) or form.attr(name) or ""
        for name in ("action", "method")
    )
    target = resolve(written, page.base_url) if written.strip() else resolve(page.url)
    if target and ("#" in target or ("#" in page.url and target == without_route(page.url))):
        target = None  # a script would answer, and not the server
    action = without_route(target or page.url).partition("?")[0]
    if len(controls) > _MOST_CONTROLS:
        return Form(action, [], exclusion=Reason(Code.NOT_A_SEARCH, f"it has over {_MOST_CONTROLS:,} fields"))
    inputs = _inputs(controls, button, labels, asked=parse_qs(urlsplit(page.url).query))
    captions = [_text(part) for part in form.select("legend, h1, h2, h3, h4, p:not(:has(a, select))")[:10]]
    outline = Outline(
        method.strip().lower(),
        target,
        _attributes(form, "id", "name", "class", "role", "aria-label", "title"),
        " ".join(captions + _QUESTION.findall(form.attr("onsubmit") or "")),
        [_beside(form, "previous_sibling"), _heading(form)],
        [_describe(control, labels) for control in controls],
    )
    result = Form(action, inputs, _encoding(form, page), exclusion_of(outline))
    if not (result.exclusion or result.varied):
        return result._replace(exclusion=Reason(Code.NOT_A_SEARCH, "it has no menu and no text box"))
    return result


def _inputs(
    controls: list[Element],
    button: Element | None,
    labels: dict[str | None, str],
    asked: dict[str, list[str]],
) -> list[Input]:
    groups: dict[object, list[Element]] = defaultdict(list)
    for control in controls:
        if (name := control.attr("name")) and control.closest(
            "[disabled]:is(input, select, button, fieldset)"
        ) is None:
            kind = _kind(control)
            groups[(name, kind) if kind in ("radio", "checkbox") else control].append(control)
    inputs = []
    for group in groups.values():
        first = group[0]
        name, kind, value = printable(first.attr("name") or ""), _kind(first), _value(first)
        if kind == "select":
            several = first.attr("multiple") is not None
            options = _options(first)
            if options and not several and not any(option.chosen for option in options):
                options[0] = options[0]._replace(chosen=True)
            inputs.append(_menu(name, options, several=several, was_asked=name in asked))
        elif kind in ("radio", "checkbox"):
            options = [
                _Option(_value(box, "on"), _label(box, labels), box.attr("checked") is not None)
                for box in group
            ]
            inputs.append(_menu(name, options, several=kind == "checkbox", was_asked=name in asked))
        elif kind == "image" and first == button:
            inputs += [Input(f"{name}.{axis}", [["0"]], [""]) for axis in "xy"]
        elif first == button or kind not in (*_PRESSED, "reset", "button"):
            is_box = first != button and kind not in _NOT_BOXES and first.attr("readonly") is None
            value = "" if is_box and name in asked else value
            inputs.append(Input(name, [[value]], [""], is_box, is_filter=is_box))
    return inputs


def _options(menu: Element) -> list[_Option]:
    """A disabled option that is selected is a prompt, which leaves the menu empty."""
    options = []
    for option in menu.select("option")[:_MOST_OPTIONS]:
        label, chosen = _text(option), option.attr("selected") is not None
        if option.closest("[disabled]") is None:
            options.append(_Option(_value(option, label), label, chosen))
        elif chosen:
            options.append(_Option("", label, chosen))
    return options


def _menu(name: str, options: list[_Option], *, several: bool, was_asked: bool) -> Input:
    """On a page that is itself a result, the default is not what the page's own query has chosen."""
    chosen = [option for option in options if option.chosen]
    chosen = ([] if was_asked else chosen) if several else chosen[-1:]
    if was_asked and not several:
        chosen = next(([option] for option in options if _is_everything(option)), chosen)
    choices = {tuple(option.value for option in chosen): " ".join(option.label for option in chosen)}
    for option in options:
        choices.setdefault((option.value,), option.label)
    if several:
        choices.setdefault((), "")
    is_filter = all(map(_is_everything, chosen))
    return Input(name, [list(values) for values in choices], list(choices.values()), is_filter=is_filter)


def _is_everything(option: _Option) -> bool:
    said = option.label or option.value
    return (
        not option.value or option.value.lower() in ("all", "any", "*") or bool(_EVERYTHING.fullmatch(said))
    )


def _describe(control: Element, labels: dict[str | None, str]) -> Control:
    kind = _kind(control)
    said = _attributes(control, "placeholder", "aria-label", "title", "alt")
    if kind == "select":
        values = [f"{option.value} {option.label}" for option in _options(control)]
    else:
        values = [_value(control)[:_LONGEST_TEXT]]
    if kind in (*_PRESSED, "button", "reset"):
        label = _text(control) if control.tag == "button" else values[0]
        if not (label or said):  # only a picture says what it does
            said = " ".join(_ICON.findall(control.html[:_LONGEST_TEXT]))
    else:
        label = _label(control, labels)
    names, purpose = _attributes(control, "name", "id"), _attributes(control, "autocomplete")
    purpose += " email" * (control.attr("inputmode") == "email")
    return Control(kind, names, f"{label} {said}".strip(), values, purpose)


def _kind(control: Element) -> str:
    if control.tag in ("select", "textarea"):
        return control.tag
    stated = (control.attr("type") or "").strip().lower()
    if control.tag == "button":
        return stated if stated in ("button", "reset") else "submit"
    return stated or "text"


def _label(control: Element, labels: dict[str | None, str]) -> str:
    if stated := labels.get(control.attr("id")):
        return stated
    if (around := control.closest("label")) is not None:
        return _text(copy(around).remove("select"))
    if _kind(control) in ("radio", "checkbox"):
        return _beside(control, "next_sibling")
    if control.matches(":has(+ label:not([for]))"):
        return _beside(control, "previous_sibling") or _beside(control, "next_sibling")
    cell = control.closest("td, dd, div, span, form")
    is_wrapped = cell is not None and cell.tag != "form" and cell.closest("form") is not None
    return _beside(control, "previous_sibling") or (
        _beside(cell, "previous_sibling") if cell is not None and (is_wrapped or cell.tag == "td") else ""
    )


def _heading(form: Element) -> str:
    """The one above it, with at most a paragraph between."""
    above = [node for node in islice(form.previous_siblings, 5) if isinstance(node, Element)][:2]
    first = next((node for node in above if node.tag != "p"), None)
    return _text(first) if first is not None and first.matches("h1, h2, h3, h4, h5, h6") else ""


def _beside(element: Element, side: str) -> str:
    """The words right before or after an element, unless they are those of a link or of another field."""
    node = getattr(element, side)
    while node is not None and not node.text.strip() and getattr(node, "tag", "br") == "br":
        node = getattr(node, side)
    if node is None or (
        isinstance(node, Element) and (node.matches(_NO_LABEL) or node.select_one(_NO_LABEL) is not None)
    ):
        return ""
    return text if len(text := fold(node.text)) <= _LONGEST_LABEL else ""


def _value(control: Element, default: str = "") -> str:
    value = control.attr("value")
    return default if value is None else printable(value)


def _text(element: Element) -> str:
    return fold(element.text[: 10 * _LONGEST_TEXT])[:_LONGEST_TEXT]


def _attributes(element: Element, *names: str) -> str:
    return fold(" ".join((element.attr(name) or "")[:_LONGEST_TEXT] for name in names))


def _encoding(form: Element, page: Page) -> str:
    for name in [*(form.attr("accept-charset") or "").replace(",", " ").split(), page.encoding]:
        try:
            # No form is sent in an encoding that does not extend ASCII, such as UTF-16.
            if (known := resolve_encoding(name)) and "a=&#1;".encode(known, "xmlcharrefreplace") == b"a=&#1;":
                return known
        except (LookupError, ValueError):
            continue
    return "utf-8"
