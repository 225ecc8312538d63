"""Which pages are worth a browser, and what a page that it has built amounts to."""
