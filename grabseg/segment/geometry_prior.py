"""`--prior geometry`: colour mixtures, and what the box or the strokes say about position."""

import numpy as np

from grabseg.pyramid import Solver
from grabseg.segment import weights
from grabseg.segment.belief import Belief, object_costs
from grabseg.segment.box_cues import BoxCues
from grabseg.segment.options import CutOptions
from grabseg.segment.sketch import Cues, Sketch, weighted
from grabseg.segment.stroke_cues import StrokeCues
from grabseg.segment.subject import OBJECT, Subject

_ROUNDS = 2
"""A third round of refitting gains nothing measurable."""

_LEAST_SHARE, _DISCOUNTS = 0.02, (0.5, 0.5, 1.0)


def believe(
    subject: Subject, options: CutOptions, solve: Solver, init: np.ndarray | None
) -> Belief:
    """The coarse labels of a subject. `init` holds labels to start from, for the whole photo."""
    sketch = Sketch(subject, options)
    start = None if init is None else sketch.reduced(init)
    return believe_on(sketch, solve, start)


def believe_on(sketch: Sketch, solve: Solver, labels: np.ndarray | None = None) -> Belief:
    """Solve, refit the colours to the result, and repeat."""
    subject = sketch.subject
    cues = BoxCues(sketch) if subject.box else StrokeCues(sketch)
    first, again = (
        weights.BOX if subject.box else weights.REGIONS if subject.regions else weights.STROKES
    )
    rounds = sketch.options.iterations or _ROUNDS
    if labels is None:
        costs = unary_costs(cues.first, first)
        labels, rounds = _cut_something(sketch, costs, solve), rounds - 1
    for _ in range(rounds):
        costs = unary_costs(cues.after(labels), again)
        labels = _cut_something(sketch, costs, solve)
    plain = not subject.regions and sketch.backdrop.is_plain
    return Belief(sketch, labels, costs, backdrop=sketch.backdrop if plain else None)


def _cut_something(sketch: Sketch, costs: np.ndarray, solve: Solver) -> np.ndarray:
    """A box says that an object is there, so while the cut is all but empty, make it cheaper."""
    labels = sketch.solve(costs, solve)
    if sketch.subject.box and not sketch.backdrop.is_plain:
        for discount in _DISCOUNTS:
            if np.count_nonzero(labels) >= _LEAST_SHARE * np.count_nonzero(sketch.inside):
                break
            costs[OBJECT] -= discount
            labels = sketch.solve(costs, solve)
    return labels


def unary_costs(cues: Cues, cue_weights: dict[str, float]) -> np.ndarray:
    """Costs (labels, H, W) from cues that score every label, or only the object."""
    scores = weighted(cues, cue_weights)
    return -scores if scores.ndim == 3 else object_costs(np.atleast_2d(scores))
