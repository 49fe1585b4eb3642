"""How sure a cut is."""

import cv2
import numpy as np

from grabseg.segment.belief import Belief


def probability(belief: Belief) -> np.ndarray:
    """The probability (H, W) that each pixel of the sketch has the label that it was given."""
    own = np.take_along_axis(belief.costs, belief.labels[None], axis=0)[0]
    margin = cv2.GaussianBlur(belief.costs.sum(axis=0) - 2 * own, (0, 0), 2)
    return 1 / (1 + np.exp(-1 - np.clip(margin / 2, -1, 10)))


def expected_iou(mask: np.ndarray, sure: np.ndarray) -> float:
    """The overlap with the truth that these probabilities predict."""
    return float(sure[mask].sum() / max(mask.sum() + (1 - sure[~mask]).sum(), 1))
