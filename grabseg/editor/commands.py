"""The command lines that render saved work again, or open it again."""

import shlex
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from grabseg.editor.hints import Hints
from grabseg.editor.job import Job


def flags(options: Any) -> list[str]:
    """The command-line options for those fields of a dataclass that differ from their defaults."""
    values = {field: getattr(options, field.name) for field in fields(options)}
    return [f"--{field.name}={value}" for field, value in values.items() if value != field.default]


def commands(job: Job, hints: Hints, files: Mapping[str, Path]) -> dict[str, str]:
    """For a POSIX shell: the command that writes the same result, and the one that edits on."""
    rendering, editing = job.arguments(hints)
    work = [*map(_word, job.paths), *rendering]
    if "scribbles" in files:
        work += ["--scribbles", _word(files["scribbles"])]
    work += ["--from", _word(files["labels"])]
    render = [job.command, *work, "--iterations", "0", "-o", _word(files["result"])]
    return {
        "render": shlex.join(["grabseg", *render]),
        "edit": shlex.join(["grabseg", "edit", *work, *editing]),
    }


def _word(path: Path) -> str:
    """A name that starts with a dash would be taken for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
