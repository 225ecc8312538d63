"""Reaching the records behind search forms.

`finder` reads pages for the spider. `querying` commits what they showed to each form's `progress`, and queues
the queries that its `planner` chooses by `answers`, `templates` and `words`.
"""
