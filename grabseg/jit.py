"""Compiling loops with numba, once per installation."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)


def _compiled(function: Function, **options: Any) -> Function:
    compile_ = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return compile_(cache=True)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return compile_()(function)


def kernel(function: Function) -> Function:
    """Compile a function on its first call, cache it on disk, and let it run without the GIL."""
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """A `kernel` that allocates and returns no array, and so can skip reference counting.

    Counting makes a loop several times slower if it passes tuples of arrays to other functions.
    """
    return _compiled(function, _nrt=False)


def vector_kernel(function: Function) -> Function:
    """A `kernel` that may reorder arithmetic to use vector instructions; infinities still work."""
    return _compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz", "afn"})


def inline(function: Function) -> Function:
    """Compile a small function into the kernels that call it."""
    return _compiled(function, forceinline=True)


class _CompileNotice(event.Listener):
    """Explains the pause the first time that one of our kernels is not in the cache."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("grabseg."):
            self.given = True
            log.info("compiling for this machine; later runs skip this step")

    def on_end(self, ended: event.Event) -> None:
        """Nothing is left to say when compiling ends."""


event.register("numba:compile", _CompileNotice())
