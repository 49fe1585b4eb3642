"""A worker process: takes pickled jobs on standard input, and answers on standard output."""

import gc
import logging
import os
import pickle
import sys
from contextlib import suppress
from typing import BinaryIO

from grabseg.batch.jobs import attempt_as_worker, use_one_thread
from grabseg.errors import GrabsegError


class _Notices(logging.Handler):
    """Passes on at once what explains a wait, such as compiling or a download."""

    def __init__(self, answers: BinaryIO) -> None:
        super().__init__()
        self.answers = answers

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.INFO:
            _send(record.getMessage(), self.answers)


def _send(answer: object, answers: BinaryIO) -> None:
    try:
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
    except BrokenPipeError:
        os._exit(0)


def _serve() -> None:
    """Work until the pipe closes, which it does however the parent ends."""
    use_one_thread()
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not mix with the answers.
    logger = logging.getLogger("grabseg")
    logger.handlers, logger.propagate = [_Notices(answers)], False
    logger.setLevel(logging.INFO)
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            job = pickle.load(sys.stdin.buffer)
            try:
                _send(attempt_as_worker(job), answers)
            except GrabsegError as refusal:
                _send(refusal, answers)


if __name__ == "__main__":
    _serve()
