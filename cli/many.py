"""What the commands that work through many pictures share."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import click

Value = TypeVar("Value")

_ERASE_LINE = "\r\x1b[K"

jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Pictures to work on at once (default: one for each core).",
)


@contextmanager
def progress(values: Iterable[Value], total: int | None, *, printing: bool) -> Iterator[Iterable]:
    """The values, counted on a terminal, unless the command is quiet or prints its own there."""
    logger = logging.getLogger("grabseg")
    shown = sys.stderr.isatty() and logger.isEnabledFor(logging.INFO)
    if not shown or total in (None, 1) or (printing and sys.stdout.isatty()):
        yield values
        return

    def erase_bar(_record: logging.LogRecord) -> bool:
        click.echo(_ERASE_LINE, err=True, nl=False)
        return True

    for handler in logger.handlers:
        handler.addFilter(erase_bar)
    with click.progressbar(values, total, show_pos=True, show_eta=True, file=sys.stderr) as bar:
        yield bar
