"""XML feeds that stay well-formed whatever a page holds."""

import json
import re
from collections.abc import Mapping
from typing import Any

from scrapy.exporters import XmlItemExporter

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class WellFormedXmlExporter(XmlItemExporter):
    """Writes `data` as JSON, since keys such as `@type` are no names for elements."""

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if name == "data" and isinstance(value, dict) and "json-ld" in value:
            value = json.dumps(value, ensure_ascii=False)
        return _writable(super().serialize_field(field, name, value))


def _writable(value: Any) -> Any:
    match value:
        case str():
            return _NOT_IN_XML.sub("\ufffd", value)
        case list():
            return list(map(_writable, value))
        case dict():
            return {name: _writable(inner) for name, inner in value.items()}
    return value
