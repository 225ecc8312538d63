"""Search forms: reading one, telling whether it is safe to send, and reading the pages that answer it."""
