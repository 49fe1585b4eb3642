"""`--prior geometry`: colour mixtures, and what the box or the strokes say about position."""

import numpy as np

from grabseg.pyramid import Solver, resize_labels
from grabseg.segment import weights
from grabseg.segment.belief import Belief, object_costs
from grabseg.segment.box_cues import BoxCues
from grabseg.segment.options import CutOptions
from grabseg.segment.sketch import Cues, Sketch, weighted
from grabseg.segment.stroke_cues import StrokeCues
from grabseg.segment.subject import Subject

_ROUNDS = 2
"""A third round of refitting gains nothing measurable."""


def believe(
    subject: Subject, options: CutOptions, solve: Solver, init: np.ndarray | None
) -> Belief:
    """Solve, refit and repeat. `init` holds labels to start from, for the whole photo."""
    sketch = Sketch(subject, options)
    cues = BoxCues(sketch) if subject.box else StrokeCues(sketch)
    first, again = (
        weights.BOX if subject.box else weights.REGIONS if subject.regions else weights.STROKES
    )
    rounds = options.iterations or _ROUNDS
    if init is None:
        costs = unary_costs(cues.first, first)
        labels, rounds = sketch.solve(costs, solve), rounds - 1
    else:
        labels = resize_labels(init[sketch.window.slices], sketch.shape)
    for _ in range(rounds):
        costs = unary_costs(cues.after(labels), again)
        labels = sketch.solve(costs, solve)
    plain = not subject.regions and sketch.backdrop.plainness > 0.5
    return Belief(sketch, labels, costs, backdrop=sketch.backdrop if plain else None)


def unary_costs(cues: Cues, cue_weights: dict[str, float]) -> np.ndarray:
    """Costs (labels, H, W) from cues that score every label, or only the object."""
    scores = weighted(cues, cue_weights)
    return object_costs(scores) if scores.ndim == 2 else -scores
