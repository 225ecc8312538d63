"""Whether a page says something else than it did. A difference counts unless it is shown to be noise."""
