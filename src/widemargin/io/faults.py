"""Say which file a user's mistake is in."""

from collections.abc import Iterator
from contextlib import contextmanager

from widemargin.io.atomic import StrPath


@contextmanager
def blaming(path: StrPath, line: int | None = None) -> Iterator[None]:
    """Put the file and the line before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}{f', line {line}' if line else ''}: {error}") from error
