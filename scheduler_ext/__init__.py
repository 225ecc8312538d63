"""The scheduler: what to fetch next, when, and the record of what came of it."""
