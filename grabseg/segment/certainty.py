"""How sure a cut is: a logistic model of whether each pixel's label is right."""

import cv2
import numpy as np

from grabseg.mrf import FREE
from grabseg.pyramid import near_boundary
from grabseg.segment import palette, weights
from grabseg.segment.belief import Belief
from grabseg.segment.sketch import Cues, weighted
from grabseg.segment.subject import OBJECT


def probability(belief: Belief) -> np.ndarray:
    """The probability (H, W) that each pixel of the sketch has the label that it was given."""
    log_odds = np.maximum(weighted(cues(belief), weights.CERTAINTY), 0.05)  # Never below even.
    return np.where(belief.sketch.known == FREE, 1 / (1 + np.exp(-log_odds)), np.float32(1))


def cues(belief: Belief) -> Cues:
    """What sets right labels apart from wrong ones, for a pixel and for the cut as a whole."""
    sketch, labels = belief.sketch, belief.labels
    masks = labels == np.arange(len(belief.costs))[:, None, None]
    scores = np.stack([cv2.GaussianBlur(-np.float32(costs), (0, 0), 2) for costs in belief.costs])
    separation = _lead(palette.likelihoods(sketch.memberships, masks), masks)[sketch.inside].mean()
    ends = labels.take(sketch.graph.edges)
    paid = sketch.boundary_costs[ends[:, 0] != ends[:, 1]]
    depth = sketch.distance(sketch.mix_steps, near_boundary(labels, 1)) / sketch.mix_steps.mean()
    return {
        "lead in cost": _lead(scores, masks).clip(-4, 6),
        "depth": np.log1p(np.minimum(depth, 1e3)),
        "boundary cost": np.log(paid.sum() / max(len(paid), 1) + np.float32(0.1)),
        "colour separation": separation,
        "object": np.float32(0.5) if sketch.subject.regions else labels == OBJECT,
        "bias": np.float32(1),
    }


def expected_iou(mask: np.ndarray, sure: np.ndarray) -> float:
    """The overlap with the truth that these probabilities predict."""
    return float(sure[mask].sum() / max(mask.sum() + (1 - sure[~mask]).sum(), 1))


def _lead(scores: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """How far each pixel's own label scores above the best other."""
    return (scores * masks).sum(axis=0) - np.where(masks, -np.inf, scores).max(axis=0)
