"""A page's way from download to store: parse, decide, commit. Nothing here or below knows Scrapy."""
