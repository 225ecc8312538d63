"""Scrapy's requests in the store: taking them in, keeping them whole, and their order on resuming."""
