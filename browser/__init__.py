"""Chromium, with no network of its own. It knows nothing of Scrapy, and it alone imports Playwright."""
