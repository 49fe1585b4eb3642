"""What a prior concludes on the sketch, and hands to the fine levels."""

from typing import NamedTuple

import numpy as np

from grabseg.segment.backdrop import Backdrop
from grabseg.segment.sketch import Sketch


class Belief(NamedTuple):
    """Coarse labels for a sketch's window, and how the fine levels may overrule them.

    At a fine level a doubtful pixel pays `pull`, interpolated, plus `colour` times minus the log
    likelihood of its colour among each label's pixels nearby; an edge pays `boundary` times an RBF
    of its colour step.
    """

    sketch: Sketch
    labels: np.ndarray  # (H, W) uint8, in the sketch's shape
    costs: np.ndarray  # (labels, H, W): the unary costs that gave those labels
    pull: np.ndarray | None = None  # (labels, h, w) at any size; by default towards `labels`
    colour: float = 1.0
    boundary: float = 6.0
    band: int = 4  # how many pixels a boundary may move at the first fine level
    backdrop: Backdrop | None = None  # a plain one, against which to look for thin parts


def object_costs(log_odds: np.ndarray) -> np.ndarray:
    """The unary costs of background and object, from the log odds of being the object."""
    return np.stack([np.zeros_like(log_odds), -log_odds])
