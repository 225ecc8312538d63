"""CSV feeds that are safe to open in a spreadsheet."""

import json
from collections.abc import Mapping
from typing import Any

from scrapy.exporters import CsvItemExporter

# Spreadsheets in East Asian locales take the full-width signs too.
_FORMULA_STARTS = tuple("=+-@＝＋－＠\t\r\n")


class SpreadsheetCsvExporter(CsvItemExporter):
    """Keeps crawled text from being run as a formula, and writes lists and dicts as JSON."""

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if isinstance(value, dict) or (
            isinstance(value, list) and all(isinstance(part, dict) for part in value)
        ):
            return json.dumps(value, ensure_ascii=False)
        value = super().serialize_field(field, name, value)
        return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
