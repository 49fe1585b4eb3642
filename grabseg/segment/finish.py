"""From a photo and its labels to a cut-out."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.pixels import rgb8, split_alpha, to_depth, white
from grabseg.segment.edges import SoftPixels, antialiased, batches, edge_radius
from grabseg.segment.finish_options import Finish, parse_colour
from grabseg.segment.foreground import soft_pixels
from grabseg.segment.matting import matte
from grabseg.segment.subject import BACKGROUND_STROKE, OBJECT_STROKE
from grabseg.segment.tidy import tidied
from grabseg.segment.trimap import trimap_around


def tidy(labels: np.ndarray, finish: Finish, scribbles: np.ndarray | None = None) -> np.ndarray:
    """The objects' labels with the largest piece kept, holes filled, and grown, as asked."""
    if not finish.tidies:
        return labels
    return tidied(
        labels, scribbles, largest=finish.largest, fill_holes=finish.fill_holes, grow=finish.grow
    )


def cutout(
    pixels: np.ndarray,
    mask: np.ndarray,
    finish: Finish,
    boxes: Sequence[Box] = (),
    scribbles: np.ndarray | None = None,
) -> np.ndarray:
    """The pixels under a boolean mask, with soft edges: RGBA, or RGB on a background.

    Soft edges do not spread out of the boxes, nor against the strokes.
    """
    alpha = split_alpha(pixels)[1]
    if alpha is not None and not alpha.all():
        # An edge that is transparent already has no backdrop to take out, and stays as it is.
        scribbles = _with_certain_edges(scribbles, mask, alpha == 0)
    if finish.matte:
        image = rgb8(pixels)
        trimap = pinned(trimap_around(image, mask), boxes, scribbles, mask)
        return matted_cutout(pixels, matte(image, trimap), finish)
    return _antialiased_cutout(pixels, mask, finish, boxes, scribbles)


def _antialiased_cutout(
    pixels: np.ndarray,
    mask: np.ndarray,
    finish: Finish,
    boxes: Sequence[Box],
    scribbles: np.ndarray | None,
) -> np.ndarray:
    radius = edge_radius(mask.shape)
    window = _window(mask, 2 * radius + 2)
    inside = np.ascontiguousarray(mask[window.slices])

    def allowed(soft: SoftPixels) -> SoftPixels:
        rows, columns = soft.rows + window.y, soft.columns + window.x
        free = mask[rows, columns] | _in_boxes(rows, columns, boxes)
        return soft.where(free if scribbles is None else free & (scribbles[rows, columns] == 0))

    # A grown or shrunk outline has left the real edge, and colour would pull it back.
    edges = antialiased(rgb8(pixels[window.slices]), inside, radius, by_colour=not finish.grow)
    return _rendered(pixels, window, inside, map(allowed, edges), finish)


def matted_cutout(pixels: np.ndarray, alpha: np.ndarray, finish: Finish) -> np.ndarray:
    """The cut-out for an 8-bit alpha matte, with the backdrop's colour taken out of it."""
    window = _window(alpha, 32)
    alpha = np.ascontiguousarray(alpha[window.slices])
    soft = soft_pixels(rgb8(pixels[window.slices]), alpha)
    return _rendered(pixels, window, alpha == 255, soft, finish)


def pinned(
    trimap: np.ndarray,
    boxes: Sequence[Box],
    scribbles: np.ndarray | None,
    mask: np.ndarray | None = None,
) -> np.ndarray:
    """Make the trimap certain under strokes and outside the boxes, where any mask decides."""
    if boxes:
        allowed = np.zeros(trimap.shape, bool) if mask is None else mask.copy()
        for box in boxes:
            allowed[box.slices] = True
        trimap *= allowed
    if scribbles is not None:
        marked = scribbles > 0
        inside = scribbles[marked] == OBJECT_STROKE if mask is None else mask[marked]
        trimap[marked] = 255 * inside
    return trimap


def _with_certain_edges(
    scribbles: np.ndarray | None, mask: np.ndarray, clear: np.ndarray
) -> np.ndarray:
    """The strokes, and more that hold the mask in place in and beside the clear pixels."""
    beside = cv2.dilate(clear.view(np.uint8), None, iterations=edge_radius(mask.shape)) > 0
    sides = np.where(mask, np.uint8(OBJECT_STROKE), np.uint8(BACKGROUND_STROKE))
    return np.where(beside, sides, 0 if scribbles is None else scribbles)


def _window(mask: np.ndarray, margin: int) -> Box:
    return (Box.around(mask) or Box(0, 0, 1, 1)).grown(margin, margin, mask.shape)


def _in_boxes(rows: np.ndarray, columns: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    inside = np.full(len(rows), not boxes)
    for x, y, width, height in boxes:
        inside |= (x <= columns) & (columns < x + width) & (y <= rows) & (rows < y + height)
    return inside


def _rendered(
    pixels: np.ndarray, window: Box, solid: np.ndarray, edges: Iterable[SoftPixels], finish: Finish
) -> np.ndarray:
    """Solid and soft pixels of a window on an empty canvas, where nothing hidden survives."""
    source, shown = _rgba(pixels[window.slices]), solid.copy()
    for soft in edges:
        edge = to_depth(source[soft.rows, soft.columns], np.float32)
        edge[:, :3] = (edge[:, :3] + soft.correction).clip(0, 1)
        edge[:, 3] *= soft.alpha
        source[soft.rows, soft.columns] = to_depth(edge, pixels.dtype)
        shown[soft.rows, soft.columns] = True
    shown &= source[..., 3] > 0
    canvas = np.zeros((*pixels.shape[:2], 4), pixels.dtype)
    cv2.copyTo(source, shown.view(np.uint8), canvas[window.slices])
    if finish.crop and (box := Box.around(shown)):
        canvas = canvas[window.slices][box.slices].copy()
    if finish.background is None:
        return canvas
    return _flattened(canvas, np.array(parse_colour(finish.background), np.uint8))


def _rgba(pixels: np.ndarray) -> np.ndarray:
    """A copy with four channels."""
    if pixels.shape[2] in (2, 4):
        return pixels.take([0, 0, 0, 1], axis=2) if pixels.shape[2] == 2 else pixels.copy()
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGBA if pixels.shape[2] == 1 else cv2.COLOR_RGB2RGBA)


def _flattened(canvas: np.ndarray, colour: np.ndarray) -> np.ndarray:
    height, width = canvas.shape[:2]
    alpha = canvas[..., 3]
    flat = np.tile(to_depth(colour, canvas.dtype), (width, 1))[None].repeat(height, axis=0)
    opaque = alpha >= white(alpha.dtype)
    cv2.copyTo(cv2.cvtColor(canvas, cv2.COLOR_RGBA2RGB), opaque.view(np.uint8), flat)
    for partial in batches((alpha > 0) & ~opaque):
        over, under = to_depth(canvas[partial], np.float32), to_depth(colour, np.float32)
        flat[partial] = to_depth(under + over[:, 3:] * (over[:, :3] - under), canvas.dtype)
    return flat
