"""`--prior sam`: the logits of a pretrained network, SAM 2, as unary costs."""

import cv2
import numpy as np

from grabseg.box import Box
from grabseg.mrf import FREE
from grabseg.pyramid import Solver
from grabseg.segment import geometry_prior
from grabseg.segment.belief import Belief, object_costs
from grabseg.segment.options import CutOptions
from grabseg.segment.sam_masks import Search
from grabseg.segment.sam_view import View, crop_for
from grabseg.segment.sketch import Sketch
from grabseg.segment.subject import OBJECT, Subject

P = dict(detail=4, scale=30, pull=1.0, colour=1.0, boundary=1.0, band=4, clip=20, geo=0.1, rclip=4)


def believe(
    subject: Subject, options: CutOptions, solve: Solver, init: np.ndarray | None
) -> Belief:
    """Solve with SAM's costs. `init` holds labels for the whole photo, whose boxes SAM starts from."""
    sketch, costs = (_regions if subject.regions else _object)(subject, options, solve, init)
    labels = sketch.solve(P["scale"] * costs, solve)
    pull = P["pull"] * costs.clip(-P["clip"], P["clip"])
    return Belief(sketch, labels, costs, pull, P["colour"], P["boundary"], P["band"])


def _object(
    subject: Subject, options: CutOptions, solve: Solver, init: np.ndarray | None
) -> tuple[Sketch, np.ndarray]:
    view, window = View(subject, options.model, subject.box), None
    logits = _logits(view, subject, options, OBJECT, _extent(init, OBJECT))
    if subject.box is None:  # Strokes do not tell the object's size, but the first mask does.
        found = view.box_around((logits > 0) | (view.marked == OBJECT))
        window = found.grown(found.width / 4, found.height / 4, subject.rgb.shape)
        if crop_for(found, subject.frame) != view.crop:
            view = View(subject, options.model, found)
            logits = _logits(view, subject, options, OBJECT, found)
    sketch = Sketch(subject, options, window, P["detail"])
    return sketch, object_costs(view.resampled(logits, sketch.window, sketch.shape))


def _regions(
    subject: Subject, options: CutOptions, solve: Solver, init: np.ndarray | None
) -> tuple[Sketch, np.ndarray]:
    view, sketch = View(subject, options.model, None), Sketch(subject, options, detail=2)
    costs = P["geo"] * geometry_prior.believe(subject, options, solve, init).costs
    costs = np.stack([cv2.resize(c, sketch.shape[::-1]) for c in costs])
    for label in range(subject.label_count):
        logits = _logits(view, subject, options, label, _extent(init, label))
        costs[label] -= view.resampled(logits, sketch.window, sketch.shape).clip(-P["rclip"], P["rclip"])
    return sketch, costs - costs.min(0)


def _extent(labels: np.ndarray | None, label: int) -> Box | None:
    return None if labels is None else Box.around(labels == label)


def _logits(
    view: View, subject: Subject, options: CutOptions, label: int, start: Box | None
) -> np.ndarray:
    own = view.marked == label
    search = Search(view.decode, view.corners(subject.box), own, ~own & (view.marked != FREE))
    return search.logits(options.iterations or 1, view.corners(start))
