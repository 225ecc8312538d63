"""When to return to a page."""
