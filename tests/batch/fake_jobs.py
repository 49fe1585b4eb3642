"""Jobs that need no picture, and fail in chosen ways; workers import them from here."""

import logging
import os
import signal
from dataclasses import dataclass
from pathlib import Path

from grabseg.batch.jobs import Product
from grabseg.errors import GrabsegError


@dataclass(frozen=True)
class Shout:
    """Writes a text file in capitals, unless the text is an order to misbehave."""

    path: Path
    ending: str = "!"

    @property
    def name(self):
        return self.path.name

    key = name

    @property
    def inputs(self):
        return [self.path]

    def __call__(self):
        text = self.path.read_text()
        tried = self.path.with_suffix(".tried")
        if text == "die" or (text == "die once" and not tried.exists()):
            tried.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if text == "refuse":
            raise GrabsegError(f"{self.name}: refused")
        if text == "bug":
            raise KeyError("oops")
        if text == "grow":
            raise MemoryError
        if text == "warn":
            print("noise on standard output")
            logging.getLogger("grabseg.test").warning("careful")
        report = {"text": text, "process": os.getpid(), "threads": os.getenv("OMP_NUM_THREADS")}
        return Product(report, {Path(f"{self.name}.out"): (text.upper() + self.ending).encode()})


def shouts(folder, texts, **options):
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text)
    return [Shout(folder / f"{number}.txt", **options) for number in range(len(texts))]
