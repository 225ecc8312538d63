"""The main content of a page: its own lines, without the site's frame."""
