"""The rules of a crawl, a folder for each feature. They take the time as an argument, and know no Scrapy."""
