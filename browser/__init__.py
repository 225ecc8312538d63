"""Chromium, with no network of its own. Only this folder imports Playwright."""
