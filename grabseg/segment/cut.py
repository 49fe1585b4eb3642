"""`grabseg.cut`: from a photo and hints to labels and a cut-out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grabseg.box import Box
from grabseg.errors import GrabsegError
from grabseg.pixels import checked, rgb8, split_alpha, to_depth
from grabseg.segment.finish import cutout, matted_cutout, pinned, tidy
from grabseg.segment.finish_options import Finish
from grabseg.segment.labelling import segment
from grabseg.segment.matting import matte as solve_matte
from grabseg.segment.options import CutOptions


@dataclass(frozen=True)
class Cut:
    """What `grabseg.cut` returns.

    Attributes
    ----------
    labels : (H, W) integers
        0 for the background and k for the k-th object, or the scribbles' numbers for regions.
    image : (H, W, 4) or (H, W, 3), of the photo's integer type or float32
        The cut-out, with straight alpha unless it has a background. Of regions, it shows the first.
    mask : (H, W) booleans
        The pixels that the cut-out shows, before its edges are softened.
    boxes : list of Box
        The boxes given, clipped to the photo, or the one that was chosen.
    regions : bool
        Whether the labels are three or more regions, and not objects on a background.
    confidence : list of float
        From 0 to 1, for each box.
    probability : (H, W) floats or None
        Each pixel's probability of being an object, if `uncertainty` was set.
    solver : str or None
        The solver that chose the labels, if one ran.
    """

    labels: np.ndarray = field(repr=False)
    image: np.ndarray = field(repr=False)
    mask: np.ndarray = field(repr=False)
    boxes: list[Box]
    regions: bool = False
    confidence: list[float] = field(default_factory=list)
    probability: np.ndarray | None = field(default=None, repr=False)
    solver: str | None = None


def cut(
    image: ArrayLike,
    box: Sequence[float] | Sequence[Sequence[float]] | np.ndarray | None = None,
    scribbles: ArrayLike | None = None,
    prior: str = "geometry",
    solver: str = "auto",
    *,
    trimap: ArrayLike | None = None,
    init: ArrayLike | None = None,
    smoothness: float = CutOptions.smoothness,
    iterations: int | None = None,
    components: int = CutOptions.components,
    superpixels: int | None = None,
    model: str = CutOptions.model,
    seed: int = 0,
    uncertainty: bool = False,
    matte: bool = False,
    background: str | Sequence[int] | None = None,
    crop: bool = False,
    grow: int = 0,
    fill_holes: bool = False,
    largest: bool = False,
) -> Cut:
    """Cut objects out of a photo. With no hints, find the main one.

    Parameters
    ----------
    image : (H, W) or (H, W, 1 to 4) array of uint8, uint16 or floats in 0-1
    box : (x, y, width, height), or one such for each object
    scribbles : (H, W) integers
        0 is unmarked. With a box, or with only 1 and 2 in use, 1 marks the object and 2 the
        background; otherwise k marks region k. Strokes are hard constraints.
    prior : {"geometry", "none", "sam"}
        What joins the colour mixtures: position, nothing, or the SAM network named by `model`.
    solver : str
        Any solver of `grabseg.mrf` that yields labels.
    trimap : (H, W) array
        Black is background, white is object, and a matte is solved for everything between.
    init : (H, W) integers
        Labels to start from. With `iterations=0` they are only rendered.
    smoothness, iterations, components, superpixels, seed
        The relative weight of the boundary term; the rounds of fitting and solving; the Gaussians
        in each mixture; about how many regions to solve on instead of pixels; the random seed.
    uncertainty : bool
        Also estimate each pixel's probability of being an object.
    matte : bool
        Solve for soft alpha, as hair and fur need, along the cut's boundary.
    background : colour name, "#rrggbb" or (r, g, b) in 0-255
        Flatten the cut-out onto this colour.
    crop : bool
        Crop the cut-out, but not the labels, to what is visible.
    largest, fill_holes, grow
        In this order: keep each object's largest piece; fill its holes; grow it by so many pixels,
        or shrink it if negative.

    References
    ----------
    Rother, Kolmogorov and Blake, "GrabCut", SIGGRAPH 2004.

    Examples
    --------
    >>> photo = np.zeros((60, 80, 3), np.uint8)
    >>> photo[20:40, 30:60] = 200, 40, 40
    >>> cut(photo, box=(20, 10, 50, 40), crop=True).image.shape
    (20, 30, 4)
    """
    options = CutOptions(
        prior=prior,
        solver=solver,
        smoothness=smoothness,
        iterations=iterations,
        components=components,
        superpixels=superpixels,
        model=model,
        seed=seed,
    )
    finish = Finish(matte, background, crop, grow, fill_holes, largest)
    pixels = checked(image)
    if pixels.dtype.kind == "f":
        pixels = pixels.astype(np.float32, copy=False)
    boxes = _boxes(box, pixels.shape)
    strokes = _numbers("scribbles", scribbles, pixels.shape)
    if strokes is not None and not strokes.any() and not boxes:
        raise GrabsegError("the scribbles have no strokes; mark the object 1 and the background 2")
    start = _numbers("labels to start from", init, pixels.shape)
    if trimap is not None:
        if start is not None or finish.tidies or uncertainty:
            raise GrabsegError(
                "a trimap fixes the outline, so it does not combine with starting labels, "
                "uncertainty, growing, filling holes or keeping the largest piece"
            )
        return _from_trimap(pixels, _trimap(trimap, pixels.shape), boxes, strokes, finish)
    if iterations == 0:
        if start is None or uncertainty:
            raise GrabsegError("0 iterations only render saved labels, and give no uncertainty")
        regions = bool(start.min() > 0 and start.max() > 1 and not boxes)
        return _finished(pixels, start, boxes, regions, strokes, finish)
    found = segment(pixels, boxes, strokes, options, init=start, uncertainty=uncertainty)
    result = _finished(pixels, found.labels, boxes, found.regions, strokes, finish)
    return replace(
        result,
        boxes=found.boxes,
        confidence=found.confidence,
        probability=found.probability,
        solver=found.solver,
    )


def _finished(
    pixels: np.ndarray,
    labels: np.ndarray,
    boxes: list[Box],
    regions: bool,
    strokes: np.ndarray | None,
    finish: Finish,
) -> Cut:
    if regions:
        # The first region is the object, and the others' strokes mark its background.
        first = labels[labels > 0].min()
        strokes = None if strokes is None else np.where(strokes > first, 2, strokes == first)
        mask = tidy((labels == first).view(np.uint8), finish, strokes) > 0
    else:
        labels = _visible(tidy(labels, finish, strokes), pixels)
        mask = labels > 0
    return Cut(labels, cutout(pixels, mask, finish, boxes, strokes), mask, boxes, regions)


def _from_trimap(
    pixels: np.ndarray,
    trimap: np.ndarray,
    boxes: list[Box],
    strokes: np.ndarray | None,
    finish: Finish,
) -> Cut:
    trimap = pinned(trimap, boxes, strokes)
    if trimap.min() > 0 or trimap.max() < 255:
        raise GrabsegError("a trimap needs both background (pure black) and object (pure white)")
    alpha = solve_matte(rgb8(pixels), trimap)
    labels = _visible((alpha > 127).view(np.uint8), pixels)
    return Cut(labels, matted_cutout(pixels, alpha, finish), labels > 0, boxes)


def _visible(labels: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """No object lies where the photo is transparent."""
    alpha = split_alpha(pixels)[1]
    return labels if alpha is None else labels * (alpha > 0)


def _boxes(given: Any, shape: tuple[int, ...]) -> list[Box]:
    if given is None:
        return []
    several = np.iterable(given) and all(np.ndim(part) for part in given)
    return [Box.within(numbers, shape) for numbers in (given if several else [given])]


def _of_size(what: str, array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if array.shape != shape[:2]:
        raise GrabsegError(f"the {what} must have the shape {shape[:2]}, not {array.shape}")
    return array


def _numbers(what: str, given: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray | None:
    if given is None:
        return None
    numbers = _of_size(what, np.asarray(given), shape)
    if numbers.dtype.kind not in "biu" or not 0 <= numbers.min() <= numbers.max() < 2**16:
        raise GrabsegError(f"the {what} must be integers from 0 to 65535")
    return np.ascontiguousarray(numbers, np.uint8 if numbers.max() < 256 else np.uint16)


def _trimap(given: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    levels = np.asarray(given)
    if levels.dtype.kind == "i":  # As np.where(..., 255, 0) gives.
        levels = levels.clip(0, 255).astype(np.uint8)
    return _of_size("trimap", to_depth(checked(levels), np.uint8)[..., 0].copy(), shape)
