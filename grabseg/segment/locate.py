"""Finding the main object of a photo that comes without a box."""

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.pyramid import Solver
from grabseg.segment import geometry_prior
from grabseg.segment.options import CutOptions
from grabseg.segment.subject import Subject

_LEAST_PIECE = 0.1
"""Pieces under this share of the largest are clutter, not parts of the main object."""

_MARGIN = 0.06
"""Room for what the first look missed, as a share of the object's size."""

_LOOKS = 1


def main_object(subject: Subject) -> Box:
    """Cut with the whole frame as the box, and draw a box around what that finds."""
    box = subject.frame
    for _ in range(_LOOKS):
        belief = geometry_prior.believe(subject._replace(box=box), CutOptions(), Solver(), None)
        sketch, mask = belief.sketch, belief.labels
        if sketch.backdrop.plainness > 0.5:
            mask = (sketch.backdrop.deviation > 4 * sketch.backdrop.noise).view(np.uint8)
        count, pieces, stats, _ = cv2.connectedComponentsWithStats(mask)
        areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
        found = Box.around(((areas >= _LEAST_PIECE * areas.max()) & (areas > 0))[pieces])
        if found is None:
            break
        margin = _MARGIN * np.sqrt(found.area) + 1
        x, y, width, height = found.grown(margin, margin, mask.shape)
        across, down = sketch.window.width / mask.shape[1], sketch.window.height / mask.shape[0]
        box = Box.within(
            (
                sketch.window.x + x * across,
                sketch.window.y + y * down,
                width * across,
                height * down,
            ),
            subject.rgb.shape,
        )
    return box
