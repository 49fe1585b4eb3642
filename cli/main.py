"""The `grabseg` command: loads one subcommand, and turns failures into one line each."""

import gc
import logging
import os
import sys
from importlib import import_module
from typing import Any

import click

from grabseg.errors import GrabsegError, describe, is_out_of_memory

from .common import show_messages

log = logging.getLogger(__name__)

COMMANDS = {
    "cut": "Cut objects out of photos.",
    "montage": "Combine a stack of photos into one.",
    "batch": "Turn the boxes of a data set into masks.",
    "edit": "Draw boxes and strokes in a browser.",
    "solve": "Run inference on a model in a UAI file.",
}


class _Commands(click.Group):
    """Imports a command's module only when that command is used."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return import_module(f".{name}", __package__).command if name in COMMANDS else None

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, context: click.Context) -> Any:
        show_messages()
        try:
            return super().invoke(context)
        except BrokenPipeError:
            # The reader has what it wanted. Python flushes once more as it exits: let that succeed.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            context.exit(0)
        except Exception as error:
            if not (isinstance(error, GrabsegError | OSError) or is_out_of_memory(error)):
                raise
            log.error(describe(error))
            context.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="grabseg", prog_name="grabseg", message="%(prog)s %(version)s")
def grabseg() -> None:
    """Cut objects out of photos and combine photo stacks.

    \b
    Examples:
      grabseg cut photo.jpg --box 40,30,320,240
      grabseg montage frames/*.jpg --keep sharpest

    \b
    Shell completion (for zsh or fish, put that name in place of bash):
      eval "$(_GRABSEG_COMPLETE=bash_source grabseg)"
    """


def main() -> None:
    """Run the command line as a process of its own."""
    # Importing the numerical libraries makes many objects and no garbage: do not keep scanning
    # them, neither on the way in nor on the way out.
    gc.set_threshold(100_000)
    # Our matrix products are small, and idle BLAS threads spin on the cores that we need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        grabseg()
    finally:
        gc.freeze()
