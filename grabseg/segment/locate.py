"""Finding the main object of a photo that comes without a box."""

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.pyramid import Solver
from grabseg.segment.geometry_prior import believe_on
from grabseg.segment.options import CutOptions
from grabseg.segment.sketch import Sketch
from grabseg.segment.subject import OBJECT, Subject

_LEAST_PIECE = 0.1
"""Pieces under this share of the largest are clutter, not parts of the main object."""

_MARGIN = 0.1
"""Room for what the first look missed, as a share of the object's size."""


def main_object(subject: Subject) -> Box:
    """A box around what stands out from the backdrop, or else from the edges of the frame."""
    sketch = Sketch(subject._replace(box=subject.frame), CutOptions())
    if sketch.backdrop.is_plain:
        mask = sketch.backdrop.deviation > 4 * sketch.backdrop.noise
    else:
        mask = believe_on(sketch, Solver()).labels == OBJECT
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = statistics[1:, cv2.CC_STAT_AREA]
    found = Box.around(np.append(False, areas >= _LEAST_PIECE * areas.max(initial=0))[pieces])
    if found is None:
        return subject.frame
    margin = _MARGIN * np.sqrt(found.area) + 1
    scale = np.divide(subject.rgb.shape[1::-1], mask.shape[::-1])
    return Box.within(
        found.grown(margin, margin, mask.shape) * np.tile(scale, 2), subject.rgb.shape
    )
