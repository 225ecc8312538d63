"""How what a crawl does reaches its store, and how one run follows another."""
