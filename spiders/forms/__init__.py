"""Reaches the records behind search forms. `planner` and `words` decide; `books` and `explorer` adapt."""
