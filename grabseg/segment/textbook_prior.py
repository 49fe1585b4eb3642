"""`--prior none`: GrabCut as Rother, Kolmogorov and Blake (2004) describe it, on the sketch."""

from functools import cached_property

import numpy as np

from grabseg.mrf import FREE
from grabseg.pyramid import Solver
from grabseg.segment.belief import Belief
from grabseg.segment.mixtures import Gaussians
from grabseg.segment.options import CutOptions
from grabseg.segment.sketch import Sketch, rbf
from grabseg.segment.subject import BACKGROUND, OBJECT, Subject

_ROUNDS = 5

_GAMMA = 15.0
"""The paper's 50 suits a boundary about three times as long in pixels as the sketch's."""


class _IsingSketch(Sketch):
    @cached_property
    def boundary_costs(self) -> np.ndarray:
        return _GAMMA * rbf(self.colour_steps, 2) / self.spans


def believe(
    subject: Subject, options: CutOptions, solve: Solver, init: np.ndarray | None
) -> Belief:
    """Fit a mixture to each label's pixels, solve, and repeat until the labels settle."""
    sketch = _IsingSketch(subject, options)
    labels = _first_labels(sketch) if init is None else sketch.reduced(init)
    for _ in range(options.iterations or _ROUNDS):
        costs = np.stack([_costs(sketch, labels == k) for k in range(subject.label_count)])
        before, labels = labels, sketch.solve(costs, solve)
        if np.array_equal(before, labels):
            break
    return Belief(sketch, labels, costs)


def _first_labels(sketch: Sketch) -> np.ndarray:
    """The box is all object at first. With no background in sight, the rim stands in for it."""
    labels = sketch.known.copy()
    if not sketch.subject.regions and not (labels == BACKGROUND).any():
        labels[sketch.rim & (labels == FREE)] = BACKGROUND
    return np.where(labels == FREE, OBJECT, labels) if sketch.subject.box else labels


def _costs(sketch: Sketch, mask: np.ndarray) -> np.ndarray:
    mixture = Gaussians.fit(sketch.lab, mask, sketch.options.components, sketch.options.seed)
    return -np.logaddexp.reduce(mixture.log_densities(sketch.lab)).reshape(sketch.shape)
