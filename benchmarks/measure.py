"""What every suite shares: timing a call or a whole process, and the rows that it reports."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple, TypeVar

Value = TypeVar("Value")

GRABSEG = str(Path(sys.executable).with_name("grabseg"))


class Row(NamedTuple):
    """One line of the report, with its figures already formatted."""

    measure: str
    grabseg: str
    peer: str = ""
    ratio: str = ""


class Usage(NamedTuple):
    """What a whole process took."""

    seconds: float
    gigabytes: float


def timed(call: Callable[..., Value], *args: object, **options: object) -> tuple[Value, float]:
    """The result of a call, and its wall-clock seconds."""
    start = time.perf_counter()
    value = call(*args, **options)
    return value, time.perf_counter() - start


def process(*command: object, **options: object) -> Usage:
    """Run a command under GNU time: a direct child would inherit this process's peak memory."""
    with NamedTemporaryFile("r") as report:
        line = ["time", "-o", report.name, "-f", "%M", *map(str, command)]
        _, seconds = timed(subprocess.run, line, check=True, capture_output=True, **options)
        return Usage(seconds, int(report.read()) * 1024 / 1e9)


def speed_row(measure: str, ours: float, peer_name: str, peer: float) -> Row:
    """A row that compares two times in seconds."""
    return Row(measure, f"{ours:.3g} s", f"{peer_name} {peer:.3g} s", f"{peer / ours:.1f}x")
