"""The `scrapy forager` commands."""
