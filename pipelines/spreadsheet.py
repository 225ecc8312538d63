"""CSV feeds that are safe to open in a spreadsheet."""

from collections.abc import Mapping
from typing import Any

from scrapy.exporters import CsvItemExporter

from scrapy_forager.collection.csv_file import as_cell


class SpreadsheetCsvExporter(CsvItemExporter):
    """Keeps crawled text from being run as a formula, and writes lists of objects as JSON."""

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if isinstance(value, list) and all(isinstance(part, dict) for part in value):
            return as_cell(value)
        return as_cell(super().serialize_field(field, name, value))
