"""`--prior sam`: the logits of a pretrained network, SAM 2, as unary costs.

Where SAM is sure it decides. Where it is not, as between leaves and along every boundary, local
colour and contrast do.
"""

import numpy as np

from grabseg.box import Box
from grabseg.mrf import FREE
from grabseg.pyramid import Solver
from grabseg.segment import palette
from grabseg.segment.belief import Belief
from grabseg.segment.options import CutOptions
from grabseg.segment.sam_masks import Search
from grabseg.segment.sam_view import View, crop_for
from grabseg.segment.sketch import Sketch
from grabseg.segment.subject import OBJECT, Subject

_DETAIL = 4
"""The sketch is about as fine as SAM's grid."""

_SURE = 1.0
"""Each label's colours are learned where its score is over this: log odds of 2, for an object."""

_COLOUR, _COLOUR_RADIUS = 0.3, 24
"""More colour opens more of the gaps in foliage, but also makes holes in patterned objects."""

_SKETCH_WEIGHT = 40
"""SAM's masks need little smoothing, so their costs outweigh the sketch's boundary costs."""

_PULL, _BOUNDARY, _BAND = 0.6, 1.0, 16
"""At the fine levels: the weights of SAM and of contrast against colour, and the room to move."""


def believe(
    subject: Subject, options: CutOptions, solve: Solver, init: np.ndarray | None
) -> Belief:
    """Solve with SAM's costs. `init` holds labels for the whole photo, from which SAM starts."""
    sketch, scores = (_regions if subject.regions else _object)(subject, options, init)
    costs = -scores - _COLOUR * _colour_scores(sketch, scores)
    labels = sketch.solve(_SKETCH_WEIGHT * costs, solve)
    return Belief(sketch, labels, costs, -_PULL * scores, 1.0, _BOUNDARY, _BAND)


def _object(
    subject: Subject, options: CutOptions, init: np.ndarray | None
) -> tuple[Sketch, np.ndarray]:
    """A sketch, and scores for background and object that differ by SAM's log odds."""
    view, window = View(subject, options.model, subject.box), None
    logits = _logits(view, subject, options, OBJECT, _extent(init, OBJECT))
    if subject.box is None:  # Strokes do not tell the object's size, but the first mask does.
        found = view.box_around((logits > 0) | (view.marked == OBJECT))
        window = found.grown(found.width / 4, found.height / 4, subject.rgb.shape)
        if crop_for(found, subject.frame) != view.crop:
            view = View(subject, options.model, found)
            logits = _logits(view, subject, options, OBJECT, found)
    sketch = Sketch(subject, options, window, _DETAIL)
    log_odds = view.resampled(logits, sketch.window, sketch.shape)
    return sketch, np.stack([-log_odds, log_odds]) / 2


def _regions(
    subject: Subject, options: CutOptions, init: np.ndarray | None
) -> tuple[Sketch, np.ndarray]:
    """A sketch, and the scores that each region has as an object on the ground of all others."""
    view, sketch = View(subject, options.model, None), Sketch(subject, options, detail=_DETAIL / 2)
    masks = [
        _logits(view, subject, options, label, _extent(init, label))
        for label in range(subject.label_count)
    ]
    return sketch, np.stack([view.resampled(m, sketch.window, sketch.shape) for m in masks]) / 2


def _extent(labels: np.ndarray | None, label: int) -> Box | None:
    return None if labels is None else Box.around(labels == label)


def _logits(
    view: View, subject: Subject, options: CutOptions, label: int, start: Box | None
) -> np.ndarray:
    own = view.marked == label
    search = Search(view.decode, view.corners(subject.box), own, ~own & (view.marked != FREE))
    return search.logits(options.iterations or 1, view.corners(start))


def _colour_scores(sketch: Sketch, scores: np.ndarray) -> np.ndarray:
    """Each label's log likelihood of each pixel's colour, learned from its surest pixels nearby."""
    memberships = sketch.colour_memberships
    surest = [score > min(_SURE, score.max() / 2) for score in scores]
    return np.stack([palette.local_likelihood(memberships, s, _COLOUR_RADIUS) for s in surest])
