"""`--prior sam`: the logits of a pretrained network, SAM 2, as unary costs."""

import numpy as np

from grabseg.mrf import FREE
from grabseg.pyramid import Solver
from grabseg.segment import geometry_prior
from grabseg.segment.belief import Belief, object_costs
from grabseg.segment.options import CutOptions
from grabseg.segment.sam_masks import Clues, find_mask
from grabseg.segment.sam_view import View
from grabseg.segment.sketch import Sketch
from grabseg.segment.subject import OBJECT, Subject

P = dict(detail=4, scale=30, pull=1.0, colour=1.0, boundary=1.0, band=4, clip=20, geo=0.1)


def believe(
    subject: Subject, options: CutOptions, solve: Solver, init: np.ndarray | None
) -> Belief:
    view = View(subject, options.model, subject.box)
    corners = view.corners(subject.box) if subject.box else None
    sketch = Sketch(subject, options, detail=P["detail"])
    marked = view.marked
    labels = range(subject.label_count) if subject.regions else [OBJECT]
    logits = [
        find_mask(view.decode, Clues(corners, marked == k, (marked != k) & (marked != FREE)))
        for k in labels
    ]
    odds = np.stack([view.resampled(each, sketch.window, sketch.shape) for each in logits])
    costs = -odds if subject.regions else object_costs(odds[0])
    return Belief(
        sketch,
        sketch.solve(P["scale"] * costs, solve),
        costs,
        P["pull"] * costs,
        P["colour"],
        P["boundary"],
        P["band"],
    )
