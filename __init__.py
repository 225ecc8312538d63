"""A search engine's crawler, as a Scrapy add-on."""
