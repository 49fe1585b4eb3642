"""Cut objects out of photos and combine photo stacks, by inference in Markov random fields."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from grabseg.errors import GrabsegError

if TYPE_CHECKING:
    from grabseg import mrf
    from grabseg.composite.montage import montage
    from grabseg.segment.cut import cut

__all__ = ["GrabsegError", "cut", "montage", "mrf"]

_HOMES = {"cut": "grabseg.segment.cut", "montage": "grabseg.composite.montage"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `grabseg --help` loads no numerical library."""
    if name == "mrf":
        return import_module("grabseg.mrf")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'grabseg' has no attribute {name!r}")
