"""The error that the command line shows without a traceback."""


class InputError(ValueError):
    """Something a user gave cannot be used. The message names the cause, and where it lies."""
