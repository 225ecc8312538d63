"""Where the cells of an xlsx workbook link to. Calamine gives only what they show."""

import re
import warnings
from collections import defaultdict
from collections.abc import Mapping
from io import BytesIO
from zipfile import ZipFile

Links = dict[tuple[int, int], str]  # by the row's number and the column's index
Rows = Mapping[int, list[str]]

_HYPERLINK = re.compile(rb"hyperlink", re.IGNORECASE)
_TERM = r'"((?:[^"]|"")*)"|\$?([A-Z]{1,3})\$?(\d+)'
# Its target is made of texts and cells of the same sheet, joined by `&`.
_FORMULA = re.compile(rf"=\s*HYPERLINK\(\s*(?P<target>(?:{_TERM})(?:\s*&\s*(?:{_TERM}))*)\s*[,;)]", re.I)


def links_in(content: bytes, sheets: Mapping[str, Rows]) -> defaultdict[str, Links]:
    """The links to the web on each sheet. A formula that cannot be worked out stands for its own target."""
    links: defaultdict[str, Links] = defaultdict(dict)
    if not content.startswith(b"PK"):
        return links
    with ZipFile(BytesIO(content)) as parts:
        if not any(_HYPERLINK.search(parts.read(name)) for name in parts.namelist() if "worksheets/" in name):
            return links
    from openpyxl import load_workbook  # slow to import

    try:
        with warnings.catch_warnings(action="ignore"):  # of what it could not save again
            book = load_workbook(BytesIO(content), keep_links=False)
    except Exception as error:  # it has no type of its own for a damaged file
        raise ValueError(f"its links are damaged ({type(error).__name__})") from error
    for sheet in (sheet for sheet in book.worksheets if sheet.title in sheets):
        rows = sheets[sheet.title]
        # `iter_rows` would make up every cell as far as the last that has a format.
        for (number, column), cell in vars(sheet)["_cells"].items():
            text, formula = _text_at(rows, number, column - 1), str(cell.value) * (cell.data_type == "f")
            if "HYPERLINK(" in formula.upper():
                target = _target_of(formula, rows, text)
            else:  # a cell that was emptied may keep its link
                target = _on_the_web(text and cell.hyperlink and cell.hyperlink.target)
                if target and cell.hyperlink.location:  # Excel keeps the fragment apart
                    target += f"#{cell.hyperlink.location}"
            if target:
                links[sheet.title][number, column - 1] = target
    return links


def _target_of(formula: str, rows: Rows, text: str) -> str:
    from openpyxl.utils import column_index_from_string

    if not (call := _FORMULA.match(formula)):
        return formula if text or formula.upper().startswith("=HYPERLINK(") else ""
    parts = (
        _text_at(rows, int(number), column_index_from_string(column) - 1)
        if column
        else literal.replace('""', '"')
        for literal, column, number in re.findall(_TERM, call["target"], re.IGNORECASE)
    )
    return _on_the_web("".join(parts).strip())


def _on_the_web(target: str | None) -> str:
    return target if target and re.match(r"https?://|www\.", target, re.IGNORECASE) else ""


def _text_at(rows: Rows, number: int, at: int) -> str:
    cells = rows.get(number, [])
    return cells[at] if at < len(cells) else ""
