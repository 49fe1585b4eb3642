"""Labelling one subject: the chosen prior decides the shape, and the fine levels the edge."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import NamedTuple

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.pyramid import Solver
from grabseg.segment import certainty
from grabseg.segment.options import CutOptions
from grabseg.segment.refine import refine
from grabseg.segment.subject import OBJECT, Subject

_PRIOR_MODULES = {"geometry": "geometry_prior", "none": "textbook_prior", "sam": "sam_prior"}
"""Each has `believe(subject, options, solve, init)`, and is imported only if it is chosen."""


@dataclass(frozen=True)
class Segmentation:
    """The labels of a photo, numbered as in a label map."""

    labels: np.ndarray
    boxes: list[Box]  # as given, or the one that was chosen
    solver: str
    regions: bool = False
    confidence: list[float] = field(default_factory=list)  # the expected IoU of each box's object
    probability: np.ndarray | None = None  # of being an object, or of the first region


class Labelled(NamedTuple):
    """One subject's labels at full resolution, within its box or else its sketch's window."""

    extent: Box
    labels: np.ndarray
    confidence: float
    probability: np.ndarray | None


class Labeller:
    """Labels subjects with one set of options."""

    def __init__(self, options: CutOptions, uncertainty: bool) -> None:
        self.options, self.uncertainty = options, uncertainty
        self.solve = Solver(options.solver, options.seed)
        self.prior = import_module(f"grabseg.segment.{_PRIOR_MODULES[options.prior]}")

    def label(self, subject: Subject, init: np.ndarray | None) -> Labelled:
        """Confidence and probability concern the object, or else the first region."""
        belief = self.prior.believe(subject, self.options, self.solve, init)
        # A solver chosen for a graph of superpixels need not suit a band of pixels.
        labels = refine(belief, Solver() if self.options.superpixels else self.solve)
        window, shown = belief.sketch.window, 0 if subject.regions else OBJECT
        extent = subject.box or window
        inside = extent.relative_to(window).slices
        sure, probability = certainty.probability(belief), None
        if self.uncertainty:
            probability = cv2.resize(sure, labels.shape[::-1])[inside]
            np.subtract(1, probability, out=probability, where=labels[inside] != shown)
        confidence = certainty.expected_iou(belief.labels == shown, sure)
        return Labelled(extent, labels[inside], confidence, probability)
