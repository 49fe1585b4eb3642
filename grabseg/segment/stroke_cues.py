"""What strokes say about the pixels between them. Each cue is (labels, H, W) scores."""

import cv2
import numpy as np

from grabseg.segment import colour, palette
from grabseg.segment.sketch import Cues, Sketch
from grabseg.segment.subject import BACKGROUND, OBJECT


class StrokeCues:
    """The cues of strokes: those known from the start, and those that follow from a first cut."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        self.seeds = [sketch.marked == label for label in range(sketch.subject.label_count)]
        if not sketch.subject.regions and not self.seeds[BACKGROUND].any():
            self.seeds[BACKGROUND] = sketch.rim & ~self.seeds[OBJECT]
        self.first = {
            "stroke colour": self._likelihoods(self.seeds),
            "near": self._nearness(sketch.spans, self.seeds),
            "near in colour": self._nearness(sketch.colour_lengths, self.seeds),
            "near in texture": self._nearness(sketch.mix_steps, self.seeds),
        }
        self.first |= self._frame_cues()
        # A stroke samples few of its region's colours; a rough guess at the region has them all.
        clues = [cue for name, cue in self.first.items() if name != "backdrop colour"]
        guess = _softmax(2 * sum(clues) - self.first["stroke colour"])
        self.first["guessed colour"] = self._likelihoods(guess)
        self.first["near in odds"] = self._nearness(self._odds_steps(), self.seeds)
        if not sketch.subject.regions:
            self.first["bias"] = np.arange(2, dtype=np.float32).reshape(2, 1, 1)

    def after(self, labels: np.ndarray) -> Cues:
        """The first cues, and the colours of the previous cut."""
        masks = [labels == label for label in range(len(self.seeds))]
        return self.first | {"refitted colour": self._likelihoods(masks)}

    def _likelihoods(self, weights: list[np.ndarray] | np.ndarray) -> np.ndarray:
        return palette.likelihoods(self.sketch.memberships, np.asarray(weights))

    def _nearness(self, lengths: np.ndarray, seeds: list[np.ndarray]) -> np.ndarray:
        """Minus the log of the geodesic distance from each set of seeds, in average steps."""
        distances = np.stack([self.sketch.distance(lengths, start) for start in seeds])
        return -np.log(distances / lengths.mean() + 2)

    def _frame_cues(self) -> Cues:
        """An object tends to be walled off from the photo's edge; a region does not."""
        if self.sketch.subject.regions:
            return {}
        rim = self._nearness(self.sketch.mix_steps, [self.sketch.rim])[0]
        walled = np.minimum(self.first["near in texture"][OBJECT] - rim, 1)
        backdrop = self.sketch.backdrop
        odds = {"walled in": walled / 2, "backdrop colour": backdrop.matches()}
        return {name: np.stack([np.zeros_like(cue), cue]) for name, cue in odds.items()}

    def _odds_steps(self) -> np.ndarray:
        """Edge lengths from how far colour changes its vote (Bai and Sapiro 2007)."""
        votes = [cv2.GaussianBlur(v, (0, 0), 1) for v in _softmax(self.first["guessed colour"])]
        per_pixel = np.stack(votes, axis=-1).reshape(-1, len(votes))
        return colour.squared_steps(per_pixel, self.sketch.graph.edges) + 2e-4


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(np.maximum(scores - scores.max(axis=0), -20))
    return odds / odds.sum(axis=0)
