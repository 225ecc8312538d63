"""Tables made fit for Markdown, whose own are full grids of lines under a header row."""

from collections.abc import Iterable

from scrapy_forager.pages.parsing import Element
from scrapy_forager.pages.rendering import icon_in, span_of

_MOST_PLACES_A_CELL = 10  # a grid that is emptier could be far larger than its page

_Rows = dict[Element, list[Element]]  # each with its cells


def make_grids(root: Element, data_rows: Iterable[Element]) -> None:
    """A table that only lays out the page becomes plain blocks: it would come out as one huge cell."""
    in_data = set(data_rows)
    for table in list(root.iter_elements("table")):
        groups = _children(table, "thead", "tbody", "tfoot")
        rows = {row: _children(row, "td", "th") for group in groups for row in _children(group, "tr")}
        with_data = in_data.intersection(rows)
        holds_data = with_data and (2 * len(with_data) >= len(rows) or _has(table, "th"))
        if holds_data and not _has(table, "table") and _fill(table, rows):
            _name_icons(table)
            first, cells = next(iter(rows.items()))
            if not (first.closest("thead") or (cells and cells[-1].tag == "th")):
                header = Element("tr", children=_blanks(len(_children(first, "td", "th"))))
                first.insert_before(header)
        else:
            for part in (table, *groups, *rows, *(cell for cells in rows.values() for cell in cells)):
                part.tag = "div"


def _fill(table: Element, rows: _Rows) -> bool:
    """Put an empty cell in each place that has none, unless that takes too many."""
    if len(set(map(len, rows.values()))) == 1 and table.select_one("[colspan], [rowspan]") is None:
        return True
    widest = _MOST_PLACES_A_CELL * sum(map(len, rows.values())) // len(rows)
    grid, group = [], None
    covered_until: dict[int, int] = {}
    for number, (row, cells) in enumerate(rows.items()):
        if row.parent != group:
            group, covered_until = row.parent, {}
        places: list[Element | None] = []
        for cell in cells:
            while covered_until.get(len(places), 0) > number:
                places.append(None)
            width, height = span_of(cell, "colspan"), span_of(cell, "rowspan")
            covered_until.update(dict.fromkeys(range(len(places), len(places) + width), number + height))
            places += [cell, *[None] * (width - 1)]
        if len(places) > widest:
            return False
        grid.append(places)
    width = max(map(len, grid))
    for row, places in zip(rows, grid, strict=True):
        for cell in rows[row]:
            cell.attrs.clear()
        if len(rows[row]) < width:
            row.extend([*(cell or Element("td") for cell in places), *_blanks(width - len(places))])
    return True


def _name_icons(table: Element) -> None:
    for cell in {icon.closest("td, th") for icon in table.select("[aria-label], [title]") if not icon.text}:
        if cell and table in cell.ancestors and not (cell.text.strip() or _has(cell, "img")):
            cell.set_text(icon_in(cell))


def _blanks(count: int) -> list[Element]:
    return [Element("td") for _ in range(count)]


def _has(element: Element, tag: str) -> bool:
    return element.select_one(tag) is not None


def _children(element: Element, *tags: str) -> list[Element]:
    return [child for child in element if type(child) is Element and child.tag in tags]
