"""Where a crawl keeps what it knows."""
