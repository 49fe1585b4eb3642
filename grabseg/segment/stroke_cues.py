"""What strokes say about the pixels between them. Every cue is a term of each label's cost."""

import numpy as np

from grabseg.segment import palette
from grabseg.segment.sketch import Cues, Sketch
from grabseg.segment.subject import BACKGROUND


def first_cues(sketch: Sketch) -> Cues:
    seeds = [sketch.marked == label for label in range(sketch.subject.label_count)]
    if not sketch.subject.regions and not seeds[BACKGROUND].any():
        seeds[BACKGROUND] = sketch.rim
    cues = {"stroke colour": np.stack([palette.likelihood(sketch.memberships, s) for s in seeds])}
    for name, lengths in (
        ("distance", sketch.colour_lengths),
        ("texture distance", sketch.mix_steps),
    ):
        cues[name] = np.log(np.stack([sketch.distance(lengths, s) for s in seeds]) + lengths.mean())
    return cues


def later_cues(sketch: Sketch, first: Cues, labels: np.ndarray) -> Cues:
    masks = [labels == label for label in range(sketch.subject.label_count)]
    local = [palette.local_likelihood(sketch.memberships, mask, 15) for mask in masks]
    return first | {"local colour": np.stack(local)}
