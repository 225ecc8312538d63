"""Chromium, with no network of its own. It knows nothing of Scrapy, and only this folder imports Playwright."""
