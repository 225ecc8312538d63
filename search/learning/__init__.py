"""Fits the ranking to judged results and to hits. Only `fitting` and `parts` need the extra `search`."""
