"""The one kind of error that is the user's to fix."""


class ForagerError(Exception):
    """Bad input, or a store that cannot be used. The message names the cause and stands alone."""
