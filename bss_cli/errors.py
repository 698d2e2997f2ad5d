"""The errors that users see. Each message names the cause and the remedy."""


class BssError(Exception):
    """An input that cannot be processed. The command exits with status 1."""


class UsageError(BssError):
    """Settings that are wrong whatever the input. The command exits with status 2."""
