"""What a takedown cannot reach."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scrapy_forager.pages.urls import without_credentials


def outputs_in(settings: Mapping[Any, Any]) -> list[str]:
    """Where a crawl with these settings writes pages, beside its store."""
    feeds = settings.get("FEEDS") or ()
    feeds = json.loads(feeds) if isinstance(feeds, str) else feeds
    named = [("the feed", str(uri)) for uri in feeds if not str(uri).startswith("stdout:")]
    named += [("the WARC files in", str(folder)) for folder in [settings.get("FORAGER_WARC_DIR")] if folder]
    return [
        f"{what} {without_credentials(where) if '://' in where else Path(where).expanduser().absolute()}"
        for what, where in named
    ]
