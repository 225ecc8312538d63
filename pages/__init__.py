"""What a URL and a page are. Nothing here knows Scrapy or does I/O."""
