"""Where a page's scripts send a browser at load."""
