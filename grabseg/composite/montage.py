"""Combining a stack of photos into one: choose a frame for each pixel, then hide the seams."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grabseg.box import Box
from grabseg.composite.focus import is_focus_stack
from grabseg.composite.frames import Frame
from grabseg.composite.labelling import choose_labels
from grabseg.composite.options import MontageOptions
from grabseg.composite.render import render
from grabseg.composite.stack import Stack
from grabseg.errors import GrabsegError
from grabseg.pyramid import Solver

log = logging.getLogger(__name__)

Take = tuple[int, Sequence[float]]
"""A frame's number, and a box x, y, width, height to take from it."""


@dataclass(frozen=True)
class Montage:
    """The result of `montage`."""

    image: np.ndarray
    """The composite, at the frames' depth; with alpha if the frames are layers."""
    labels: np.ndarray
    """(H, W): k is the k-th frame, and 0 means that no frame covers the pixel."""
    keep: str
    solver: str


def montage(
    frames: Iterable[ArrayLike | Frame],
    *,
    keep: str | None = None,
    scribbles: ArrayLike | None = None,
    take: Sequence[Take] = (),
    seam: str = "color",
    reference: int = 1,
    align: bool = True,
    blend: bool = True,
    solver: str = "auto",
    smoothness: float = 1.0,
    iterations: int | None = None,
    init: ArrayLike | None = None,
    seed: int = 0,
) -> Montage:
    """Combine frames into one picture, taking each pixel from the frame that suits it best.

    Parameters
    ----------
    frames : RGB or grey pictures of uint8, uint16 or floats in 0-1. Alpha 0 means "no data".
    keep : `common`, `sharpest`, `brightest`, `darkest`, `different` or `any`. The default is
        `any` if `take` is given or strokes name two or more frames, and `common` otherwise.
    scribbles : (H, W) numbers; k means "take this from the k-th frame", and 0 is unmarked.
    take : pairs of a frame's number and a box (x, y, width, height) to take from it.
    seam : what must match across a seam: `color`, `gradient`, `both`, or colour except along an
        `edge`.
    reference : the frame, counted from 1, whose view and exposure the result has.
    align : register the frames to the reference. Layers with transparency never move.
    blend : even out exposure and hide the seams. Without it, pixels are copied exactly.
    solver : any decoder of `grabseg.mrf`.
    smoothness : the weight of the seams against the objective.
    iterations : rounds of refinement at each size; 0 only renders `init`.
    init : labels to start from.
    seed : for the solvers that use chance.

    References
    ----------
    Agarwala et al., "Interactive Digital Photomontage", 2004.

    Examples
    --------
    >>> frames = np.full((3, 20, 30), 90, np.uint8)
    >>> frames[0, 5:15, 5:15] = 200  # a passer-by
    >>> int(montage(frames).image.max())
    90
    """
    options = MontageOptions(keep, seam, solver, smoothness, iterations, seed)
    stack = Stack(frames, reference=reference, align=align, blend=blend)
    return combine(stack, options, scribbles=scribbles, take=take, init=init)


def combine(
    stack: Stack,
    options: MontageOptions,
    *,
    scribbles: ArrayLike | None = None,
    take: Sequence[Take] = (),
    init: ArrayLike | None = None,
) -> Montage:
    """`montage` on a prepared stack, which can be combined again and again with other strokes."""
    strokes = _frame_numbers(stack, "a stroke", scribbles)
    for number, box in take:
        stack.check_numbers("a box is taken from", number)
        strokes[Box.within(box, stack.shape).slices] = number
    start = None if init is None else _frame_numbers(stack, "the label map", init)
    marked = strokes[strokes > 0]
    keep = options.keep or ("any" if take or (marked != marked[:1]).any() else "common")
    if options.iterations == 0:
        if start is None:
            raise GrabsegError("0 iterations only render a label map, so give one to start from")
        return Montage(*render(stack, start), keep, "none")
    if options.solver == "graphcut" and len(stack) > 2:
        raise GrabsegError(f"graphcut needs two labels, not {len(stack)} frames; use expansion")
    if not options.keep and keep == "common" and is_focus_stack(stack):
        log.warning("this looks like a focus stack; to make all of it sharp, use --keep sharpest")
    solve = Solver(options.solver, options.seed)
    image, labels = render(stack, choose_labels(stack, keep, strokes, start, options, solve))
    if broken := np.count_nonzero(labels[strokes > 0] != marked):
        log.warning("%d marked pixels lie outside their frame, and come from another", broken)
    return Montage(image, labels, keep, solve.used)


def _frame_numbers(stack: Stack, what: str, values: ArrayLike | None) -> np.ndarray:
    """A checked copy of strokes or labels, in the smallest type that holds every frame's number."""
    dtype = np.min_scalar_type(len(stack))
    if values is None:
        return np.zeros(stack.shape, dtype)
    numbers = np.asarray(values)
    if numbers.shape != stack.shape or numbers.dtype.kind not in "biu":
        raise GrabsegError(
            f"{what} needs whole numbers of shape {stack.shape}, "
            f"not {numbers.dtype} of shape {numbers.shape}"
        )
    stack.check_numbers(f"{what} names", *(int(n) for n in (numbers.min(), numbers.max()) if n))
    return numbers.astype(dtype, order="C")
