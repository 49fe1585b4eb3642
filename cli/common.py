"""Options and messages that the commands share. Nothing heavy is imported here."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from grabseg.choices import PRIORS, SOLVERS
from grabseg.errors import GrabsegError
from grabseg.segment.options import CutOptions

Function = TypeVar("Function", bound=Callable[..., Any])
Settings = TypeVar("Settings")

# Missing inputs are reported by their readers, with exit status 1, and do not stop the others.
INPUT = click.Path(allow_dash=True, readable=False, path_type=Path)
# Outputs stay strings, since a Path forgets the slash that marks a folder.
OUTPUT = click.Path(allow_dash=True, readable=False)


class _Messages(logging.Handler):
    """Prints the library's notices, warnings and errors on standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        click.echo(level + record.getMessage(), err=True)


def show_messages(*, quiet: bool = False) -> None:
    """Send messages to standard error; when quiet, only warnings and errors."""
    logger = logging.getLogger("grabseg")
    logger.handlers, logger.propagate = [_Messages()], False
    logger.setLevel(logging.WARNING if quiet else logging.INFO)


@contextmanager
def wrong_usage() -> Iterator[None]:
    """Report a refusal raised inside as a mistake in the command line, with exit status 2."""
    try:
        yield
    except GrabsegError as error:
        refusal = click.ClickException(str(error))
        refusal.exit_code = 2  # type: ignore[misc]
        raise refusal from error


def settings(kind: type[Settings], given: Mapping[str, Any]) -> Settings:
    """Build a dataclass, such as CutOptions or Finish, from the options named as its fields."""
    names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    with wrong_usage():
        return kind(**{name: value for name, value in given.items() if name in names})


def check_standard_output(paths: Iterable[Path], *, as_json: bool) -> None:
    """Refuse to send a picture to a terminal, or down the same pipe as the JSON report."""
    if "-" in map(str, paths):
        if as_json:
            raise click.UsageError("--json and a picture cannot share standard output")
        if sys.stdout.isatty():
            raise click.UsageError("standard output is a terminal; send it to a file or a pipe")


def options(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    """Bundle options into one decorator; they show in the order given."""

    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=lambda _context, _option, quiet: show_messages(quiet=quiet),
    help="Print only warnings and errors.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print a report as JSON on standard output."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Seed of all random choices."
)
location_option = click.option(
    "--keep-location", is_flag=True, help="Keep the GPS tags, which are otherwise dropped."
)

solver_options = options(
    click.option(
        "--solver",
        type=click.Choice(SOLVERS),
        default="auto",
        metavar="NAME",
        help=f"One of {', '.join(SOLVERS)}.",
    ),
    click.option(
        "--smoothness",
        type=click.FloatRange(0),
        default=1.0,
        metavar="W",
        help="Weight of short, smooth boundaries, relative to the default of 1.",
    ),
    click.option(
        "--iterations",
        type=click.IntRange(0),
        metavar="N",
        help="Rounds of solving; 0 only renders the label map given with --from.",
    ),
    seed_option,
)

# The fields of CutOptions, beside solver_options.
cut_options = options(
    click.option(
        "--prior",
        type=click.Choice(PRIORS),
        default=CutOptions.prior,
        show_default=True,
        help="What to add to colour: position, nothing (textbook GrabCut), or the SAM network.",
    ),
    click.option(
        "--components",
        type=click.IntRange(1),
        default=CutOptions.components,
        show_default=True,
        metavar="N",
        help="Gaussians in each colour mixture.",
    ),
    click.option(
        "--superpixels",
        type=click.IntRange(2),
        metavar="N",
        help="Solve on about N regions instead of pixels.",
    ),
    click.option(
        "--model",
        default=CutOptions.model,
        metavar="NAME",
        help="Name or folder of the SAM weights.",
    ),
)

# The fields of Finish.
finish_options = options(
    click.option("--matte", is_flag=True, help="Soft alpha for hair and fur."),
    click.option(
        "--background", metavar="COLOR", help="Flatten onto a colour: a name, #rrggbb or R,G,B."
    ),
    click.option("--crop", is_flag=True, help="Crop the cut-out to the object."),
    click.option(
        "--grow", type=int, default=0, metavar="N", help="Grow the mask by N pixels; -N shrinks it."
    ),
    click.option("--fill-holes", is_flag=True, help="Fill the holes in each object."),
    click.option("--largest", is_flag=True, help="Keep only the largest piece of each object."),
)

# What cut and montage both write and start from.
picture_options = options(
    click.option(
        "-o", "--output", type=OUTPUT, metavar="PICTURE", help="The result: a file, a folder/ or -."
    ),
    click.option("--labels", type=OUTPUT, metavar="PNG", help="Write the label map."),
    click.option("--preview", type=OUTPUT, metavar="PNG", help="Write a picture for checking."),
    click.option("--from", "start", type=INPUT, metavar="LABELS", help="Start from a label map."),
    location_option,
    json_option,
    quiet_option,
)
