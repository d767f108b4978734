"""Errors whose messages are written for the user."""


class StoreError(Exception):
    """The store cannot be opened or written."""


class QuestionError(Exception):
    """A question could not be answered."""


class BadArgumentError(QuestionError):
    """A question was asked wrongly; the message says what would work."""


class NothingKnownError(QuestionError):
    """The question was sound, but the store knows nothing of that thing or that time."""


def is_damage(error: BaseException) -> bool:
    """Return whether an error of DuckDB means that a file is damaged. It has no class of its own for that."""
    signs = ("Corrupt database file", "not a valid DuckDB", "Failed to deserialize", "not read enough bytes")
    return any(sign in str(error) for sign in signs)
