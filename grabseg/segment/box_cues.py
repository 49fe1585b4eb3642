"""What a box says about each pixel inside it. Every cue is a term of the object's log odds."""

import cv2
import numpy as np

from grabseg.mrf import FREE
from grabseg.segment import palette
from grabseg.segment.sketch import Cues, Sketch
from grabseg.segment.subject import BACKGROUND, OBJECT

_VOTES = 5
"""In a colour model, a marked pixel, or one on the photo's edge, counts for this many others."""

_RADIUS = 25
"""The reach of the local colour models, in sketch pixels: a box is about 100 across."""

_STROKE_REACH = 4
"""How many average steps away a stroke's influence has fallen to 1/e: one clear edge stops it."""

_MARGIN = 0.3
"""The outer share of a box that a loose hand may have left empty."""

Peaks = tuple[np.ndarray, np.ndarray]
"""Each pixel's odds against the best pixel of its column, and against the best of its row."""


class BoxCues:
    """The cues of one box: those known from the start, and those that follow from a first cut.

    Strokes stay out of the first colour models, or a small correction would shift the whole cut.
    """

    def __init__(self, sketch: Sketch) -> None:
        self.sketch, self.inside = sketch, sketch.inside
        rows, columns = sketch.subject.in_box(sketch.window, sketch.shape)
        self.y = _across(sketch.shape[0], rows)[:, None]
        self.x = _across(sketch.shape[1], columns)[None, :]
        self.radius = self.x**2 + self.y**2
        # Before any cut, the middle stands for the object and the surroundings for the background.
        self.middle = np.exp(-2 * self.radius) * self.inside
        self.around = ~self.inside | sketch.rim
        corners = self.inside * self.radius**2 / 40
        colour = self._log_ratio(self.middle, self.around + _VOTES * sketch.rim + corners)
        self.walls = self._walls(colour)
        self.peaks = self._peaks(colour + self.walls)
        self.first = self._colour_cues(colour) | self._position_cues() | self._tightness_cues()

    def after(self, labels: np.ndarray) -> Cues:
        """The first cues, and more from the colours and the extent of the previous cut."""
        mask, marked = labels == OBJECT, self.sketch.marked
        share = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1)
        colour = self._log_ratio(
            share + _VOTES * (marked == OBJECT), 1 - share + _VOTES * (marked == BACKGROUND)
        )
        missed_columns = ~mask.any(axis=0, keepdims=True) * (1 - abs(self.x))
        missed_rows = ~mask.any(axis=1, keepdims=True) * (1 - abs(self.y))
        return self.first | {
            "refitted colour": colour,
            "refitted share of peak": self._share_of_peak(self._peaks(colour + self.walls / 2)),
            "missed peak": self.peaks[0] * missed_columns + self.peaks[1] * missed_rows,
            "near last cut": cv2.blur(share, (3 * _RADIUS // 2,) * 2),
        }

    def _log_ratio(self, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
        return palette.log_ratio(self.sketch.memberships, inner, outer)

    def _colour_cues(self, colour: np.ndarray) -> Cues:
        memberships, backdrop = self.sketch.memberships, self.sketch.backdrop
        # A colour that lies beyond one side only may be the object, cut short by the frame.
        flank, left, top = abs(self.x) >= abs(self.y), self.x < 0, self.y < 0
        sides = flank & left, flank & ~left, ~flank & top, ~flank & ~top
        by_side = [self._log_ratio(self.middle, self.around & side) for side in sides]
        inner = palette.local_likelihood(memberships, self.middle + 0.1 * self.inside, _RADIUS)
        outer = palette.local_likelihood(memberships, self.around + 0.02, _RADIUS)
        return {
            "local colour": inner - outer,
            "one-sided colour": colour - np.min(by_side, axis=0),
            "colour spread": np.log(palette.colour_average(memberships, self.radius) + 1e-3),
            "backdrop colour": backdrop.matches(),
            "not backdrop colour": backdrop.differs(),
        }

    def _position_cues(self) -> Cues:
        to_side = 1 - np.maximum(abs(self.x), abs(self.y))
        return {
            "margin": np.maximum(1 - to_side / _MARGIN, 0),
            "open sides": np.array(
                self.sketch.rim.sum() / (2 * sum(self.sketch.shape)), np.float32
            ),
            "near strokes": self._near_strokes(),
            "bias": np.ones((), np.float32),
        }

    def _tightness_cues(self) -> Cues:
        """Most rows and columns of a box cross its object, probably at their best pixel."""
        column, row = self.peaks
        central = column * (1 - self.x**2) + row * (1 - self.y**2)
        rest = np.maximum(1 - central, 0) ** 2 + _VOTES * self.sketch.rim
        return {
            "peak": (np.sqrt(column) - np.sqrt(row)) ** 2,
            "share of peak": self._share_of_peak(self.peaks),
            "colour of peaks": self._log_ratio(central, rest),
        }

    def _walls(self, colour: np.ndarray) -> np.ndarray:
        """High where many edges lie between a pixel and the outside, and few towards the middle."""
        sketch = self.sketch

        def log_distance(lengths: np.ndarray, start: np.ndarray) -> np.ndarray:
            distance = sketch.distance(lengths, start)
            return np.log(distance / (distance[self.inside].mean() + 1e-3) + 0.1)

        # A path may start on the photo's edge too, with a handicap where that looks like object.
        handicap = np.where(self.around, np.maximum(colour + 1, 0) * self.inside, 1e6)
        centre = self.radius <= max(0.1, self.radius.min())
        walls = -log_distance(sketch.colour_lengths, centre) / 2
        for lengths in sketch.colour_lengths, sketch.mix_steps:
            walls += log_distance(lengths, handicap * 4 * lengths.mean())
        return walls

    def _peaks(self, score: np.ndarray) -> Peaks:
        smooth = np.where(self.inside, cv2.GaussianBlur(score, (0, 0), 1.5), -20)
        column, row = (np.exp(smooth - smooth.max(axis, keepdims=True)) for axis in (0, 1))
        return column * self.inside, row * self.inside

    def _share_of_peak(self, peaks: Peaks) -> np.ndarray:
        """The peaks, counting for more in a line where few pixels compete."""
        shares = np.zeros_like(peaks[0])
        for axis, odds in enumerate(peaks):
            crowding = odds.sum(axis, keepdims=True) / int(self.inside.sum(axis).max())
            shares += odds / (4 * crowding + 0.1)
        return shares

    def _near_strokes(self) -> np.ndarray:
        sketch = self.sketch
        if (sketch.marked == FREE).all():
            return np.zeros((), np.float32)
        lengths = (sketch.mix_steps / sketch.mix_steps.mean() + 0.2 * sketch.spans) / _STROKE_REACH
        to_object, to_background = (
            np.exp(-np.minimum(sketch.distance(lengths, sketch.marked == label), 20))
            for label in (OBJECT, BACKGROUND)
        )
        return to_object - to_background


def _across(size: int, span: slice) -> np.ndarray:
    """Coordinates for a line of pixels that run from -1 to 1 across the span."""
    places = np.arange(size, dtype=np.float32) + 0.5 - span.start
    return 2 * places / (span.stop - span.start) - 1
