"""`--prior geometry`: colour mixtures, and what the box or the strokes say about position."""

import numpy as np

from grabseg.pyramid import Solver, resize_labels
from grabseg.segment import box_cues, stroke_cues, weights
from grabseg.segment.belief import Belief, object_costs
from grabseg.segment.options import CutOptions
from grabseg.segment.sketch import Sketch, weighted
from grabseg.segment.subject import Subject


def believe(
    subject: Subject, options: CutOptions, solve: Solver, init: np.ndarray | None
) -> Belief:
    """Solve, refit and repeat. `init` holds labels to start from, for the whole photo."""
    sketch = Sketch(subject, options)
    labels = None if init is None else resize_labels(init[sketch.window.slices], sketch.shape)
    first = box_cues.first_cues(sketch) if subject.box else stroke_cues.first_cues(sketch)
    for _ in range(options.iterations or 2):
        if subject.box:
            cues = first if labels is None else box_cues.later_cues(sketch, first, labels > 0)
            costs = object_costs(
                weighted(cues, weights.BOX if labels is None else weights.BOX_AGAIN)
            )
        else:
            cues = first if labels is None else stroke_cues.later_cues(sketch, first, labels)
            costs = weighted(cues, weights.STROKES if labels is None else weights.STROKES_AGAIN)
        labels = sketch.solve(costs, solve)
    assert labels is not None
    return Belief(sketch, labels, costs)
