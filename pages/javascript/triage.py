"""Which scripts are worth interpreting. Their text rules out most pages, and their syntax many more."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

MAX_SOURCE = 100_000  # characters a page
# Characters. Longer scripts are mostly libraries and data: unless they navigate, they are passed over as
# external ones are.
SHORT_SCRIPT = 2_000
_MAX_MENTIONS = 50

_LOCATION = r"""location(?<![\w$-]location)\b (?:["']\])?"""
_REQUESTS = (
    re.compile(
        rf"""{_LOCATION} \s*+
            (?: \[ | \??\.\s*+(?:replace|assign|reload)\b
              | (?:\.\s*+\w++\s*+)? (?:\+?=(?!=) | &\# | &equals) )""",
        re.VERBOSE,
    ),
    # The last argument of `open(address, "_self")`, which `target="_self">` is not.
    re.compile(r"""_(?<=["'`;]_)(?:self|top|parent)(?:["'`]\s*+[,;)\r\n]|&)"""),
)
# The object itself is stored or passed on, and may be used under another name.
_ALIAS = re.compile(
    rf"""{_LOCATION} [ \t]*+
        (?: [,;)}}\r\n] | /[/*] | $  # the end of an expression
          | </ | ["'](?:\s*+>|\s++\w)  # the end of the script or the attribute
          | :\s*+\w++\s*+}}\s*+=  # const {{location: name}} = window
        )""",
    re.VERBOSE,
)


def may_navigate(text: str) -> bool:
    """False if no script in `text`, which may be a whole page, is taken for a redirect."""
    return any(pattern.search(text) for pattern in (*_REQUESTS, _ALIAS))


def worth_reading(scripts: Sequence[str], load_handlers: Sequence[str]) -> list[str] | None:
    """The scripts that may navigate, with the short ones that may prepare it. None if nothing navigates."""
    chosen = []
    navigates = any(map(may_navigate, load_handlers))
    source_left = MAX_SOURCE
    for script in scripts:
        mentions = list(islice(_mentions(script), _MAX_MENTIONS)) if len(script) <= source_left else []
        if mentions:
            source_left -= max(len(script), SHORT_SCRIPT)
        if mentions and _any_unconditional(script, mentions):
            navigates = True
            chosen.append(script)
        elif len(script) <= SHORT_SCRIPT:
            chosen.append(script)
    return chosen if navigates else None


def _mentions(script: str) -> Iterator[int]:
    for pattern in (*_REQUESTS, _ALIAS) if len(script) <= SHORT_SCRIPT else _REQUESTS:
        yield from (match.start() for match in pattern.finditer(script))


def _any_unconditional(script: str, positions: Sequence[int]) -> bool:
    from scrapy_forager.pages.javascript import syntax  # it loads tree-sitter

    program = syntax.parse(script)
    offsets = (len(script[:position].encode(errors="replace")) for position in positions)
    return program is not None and not all(syntax.is_conditional(program, offset) for offset in offsets)
