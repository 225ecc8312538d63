"""Which forms are one and the same, wherever they stand."""

import re
from typing import NamedTuple

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages.forms.model import Form
from scrapy_forager.pages.urls import host_of, key_of

_MOST_FORMS, _MOST_ALIKE = 200, 4
TOO_MANY = Reason(
    Code.TOO_MANY_FORMS, f"its host has {_MOST_FORMS} already, or {_MOST_ALIKE} with the very same fields"
)

_CHOOSES = re.compile(r"[^\W\d]{1,24}|\d{1,3}")  # as `books`; a token or an address chooses nothing
_NAMES_THE_VISIT = re.compile(
    r"token|csrf|nonce|sess|sid|ref|from|origin|source|src|return|back|redirect|utm|page|url|time",
    re.IGNORECASE,
)

Register = dict[str, dict[str, str]]  # of a host: for each identity, the form's `name` and its `family`


class Identity(NamedTuple):
    host: str
    own: str
    family: str  # shared by forms that differ only in where they are sent, or in hidden values

    @classmethod
    def of(cls, form: Form) -> "Identity":
        names = form.exclusion, [field.name for field in form.varied]
        hidden = [
            (field.name, value)
            for field in form.inputs
            if not (field.is_menu or field.is_box or _NAMES_THE_VISIT.search(field.name))
            for value in field.options[0]
            if _CHOOSES.fullmatch(value)
        ]
        options = [sorted(field.options) for field in form.inputs if field.is_menu]
        action = form.action.partition("://")[2].partition(";")[0]  # a session may follow a semicolon
        return cls(host_of(form.action), digest(action, names, hidden), digest(names, options))

    def has_room_in(self, register: Register) -> bool:
        alike = sum(form["family"] == self.family for form in register.values())
        return len(register) < _MOST_FORMS and alike < _MOST_ALIKE


def digest(*values: object) -> str:
    return f"{key_of(ascii(values).encode()) % 2**48:012x}"
