"""What a crawl has collected, as programs, the commands and the console ask for it."""
