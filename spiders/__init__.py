"""The `forager` spider."""
