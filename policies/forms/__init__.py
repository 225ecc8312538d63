"""Reaching the records behind search forms.

`explorer` reads pages for the spider. `keeper` commits what they showed to each form's `progress`, and queues
the queries that its `planner` chooses by `answers`, `templates` and `words`.
"""
