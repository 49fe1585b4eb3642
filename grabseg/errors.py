"""The error that every refusal raises."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


class GrabsegError(ValueError):
    """Input that grabseg cannot use. The message is one line that names the cause."""


def check_choice(what: str, value: str, choices: Collection[str]) -> None:
    """Refuse a value that is not among the choices, and list them."""
    if value not in choices:
        raise GrabsegError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of the file at hand in front of any refusal raised inside."""
    try:
        yield
    except GrabsegError as error:
        if str(error).startswith(f"{source}: "):
            raise
        raise GrabsegError(f"{source}: {error}") from error


def is_out_of_memory(error: Exception) -> bool:
    """OpenCV and libvips say so in errors of their own."""
    signs = "Insufficient memory", "std::bad_alloc", "out of memory --"
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def describe(error: Exception) -> str:
    """One line about a failure that the user can mend."""
    if is_out_of_memory(error):
        return "out of memory; close other programs, or use smaller pictures or fewer jobs"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
