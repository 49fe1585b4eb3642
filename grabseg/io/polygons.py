"""Tracing a mask as polygons that give the same pixels back in each format's own reader.

COCO fills the pixels whose centres lie inside a polygon. YOLO and labelme round its corners down
and fill the pixels on its edges too. Corners a quarter of a pixel inside the boundary suit all
three, and they are the pixel centres of the mask at twice its size.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from grabseg.box import Box

# In half pixels. Few corners make a polygon easy to correct, so the loosest that fits is taken.
_TOLERANCES = (3.0, 2.0, 1.5, 1.0)
_MAX_WRONG = 0.01  # Of the mask's pixels.
_READER_SLACK = 4  # Pixels on which readers may disagree; it keeps small masks exact.


def trace(mask: np.ndarray, box: Box, *, joined: bool = False) -> list[np.ndarray]:
    """An (N, 2) polygon of x, y for each piece of a mask that fills `box`, or one for them all.

    No format has holes, so each is joined to its piece by a seam without width.
    """
    doubled = cv2.resize(mask.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    pieces = _pieces(doubled)
    groups = [[ring for piece in pieces for ring in piece]] if joined else pieces
    for tolerance in (*_TOLERANCES, 0):
        polygons = [_join([_simpler(ring, tolerance) for ring in group]) for group in groups]
        coarse = [polygon // 2 for polygon in polygons]
        if _fits(coarse, mask) and _fits(polygons, doubled):
            break
    return [(polygon + 0.5) / 2 + (box.x, box.y) for polygon in polygons]


def _pieces(mask: np.ndarray) -> list[list[np.ndarray]]:
    """For each connected piece, its outline followed by those of its holes."""
    rings, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    pieces: dict[int, list[np.ndarray]] = {}
    for index, (ring, (*_, parent)) in enumerate(zip(rings, hierarchy[0], strict=True)):
        pieces.setdefault(index if parent < 0 else parent, []).append(ring[:, 0])
    return list(pieces.values())


def _simpler(ring: np.ndarray, tolerance: float) -> np.ndarray:
    fewer = cv2.approxPolyDP(ring, tolerance, closed=True)[:, 0] if tolerance else ring
    return fewer if len(fewer) >= 4 else ring


def _join(rings: Sequence[np.ndarray]) -> np.ndarray:
    """One path round all rings, there and back along the shortest seams (Prim's algorithm)."""
    if len(rings) == 1:
        return rings[0]
    from scipy.spatial import KDTree

    points, sizes = np.concatenate(rings), [len(ring) for ring in rings]
    owner, starts = np.repeat(np.arange(len(rings)), sizes), np.cumsum([0, *sizes])
    gap, nearest = np.full(len(points), np.inf), np.zeros(len(points), int)
    waiting, branches = np.arange(len(points)), {}  # type: ignore[var-annotated]
    entry = 0
    for _ in rings[1:]:
        ring = owner[entry]
        waiting = waiting[owner[waiting] != ring]
        distance, index = KDTree(rings[ring]).query(points[waiting])
        closer = distance < gap[waiting]
        gap[waiting[closer]] = distance[closer]
        nearest[waiting[closer]] = starts[ring] + index[closer]
        entry = waiting[gap[waiting].argmin()]
        branches.setdefault(nearest[entry], []).append(entry)

    def round_from(point: int) -> list[tuple[int, bool]]:
        """A ring's points, last first; seams leave from all but the one that closes it."""
        ring = np.arange(starts[owner[point]], starts[owner[point] + 1])
        return [(point, False), *((p, True) for p in np.roll(ring, ring[0] - point)[::-1])]

    path, stack = [], round_from(0)
    while stack:
        point, branching = stack.pop()
        path.append(point)
        for other in branches.get(point, ()) if branching else ():
            stack += [(point, False), *round_from(other)]
    return points[path[:-1]]


def _fits(polygons: Sequence[np.ndarray], mask: np.ndarray) -> bool:
    filled = np.zeros(mask.shape, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(filled, [polygon], 1)
    allowed = _MAX_WRONG * cv2.countNonZero(mask) - _READER_SLACK
    return cv2.countNonZero(filled ^ mask) <= allowed
