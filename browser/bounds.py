"""What a page may cost."""

import os
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Bounds:
    pages: int = min(4, max(2, os.cpu_count() or 1))  # at once
    script_seconds: float = 20  # while no request of the page is with the crawl
    total_seconds: float = 180
    answer_seconds: float = 10  # for a tab to give its content, or to be cleared
    requests: int = 300
    memory: int = 1 << 30  # bytes, for each process
    characters: int = 10_000_000  # of HTML
