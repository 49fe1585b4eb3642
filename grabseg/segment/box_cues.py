"""What a box says about each pixel inside it. Every cue is a term of the object's log odds."""

import cv2
import numpy as np

from grabseg.mrf import FREE
from grabseg.segment import palette
from grabseg.segment.sketch import Cues, Sketch
from grabseg.segment.subject import BACKGROUND, OBJECT

_STROKE_VOTES = 5
"""In a colour model, a marked pixel, or one on the photo's edge, counts for this many others."""

_WIDE, _NEAR = 25, 12
"""Radii of the local colour models, in sketch pixels: a box is about 100 across."""

_STROKE_REACH = 4
"""How many average steps away a stroke's influence has fallen to 1/e."""


class BoxCues:
    """The cues of one box: those known from the start, and those that follow from a first cut."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        spans = sketch.subject.in_box(sketch.window, sketch.shape)
        y, x = (_across(size, span) for size, span in zip(sketch.shape, spans, strict=True))
        self.y, self.x = y[:, None], x[None, :]
        self.radius = self.x**2 + self.y**2
        self.on_object, self.on_background = (sketch.marked == k for k in (OBJECT, BACKGROUND))
        self.outside = ~sketch.inside
        # Before any cut, the middle stands for the object and the surroundings for the background.
        self.middle = np.exp(-2 * self.radius) * sketch.inside
        self.around = self.outside | sketch.rim
        self.first = self._colour_cues() | self._position_cues()
        self.walls = self._walls(self.first["colour"])
        self.peaks = self._peaks(self.first["colour"] + self.walls)
        self.first |= self._tightness_cues() | {"near strokes": self._near_strokes()}

    def after(self, labels: np.ndarray) -> Cues:
        """The first cues, and more from the colours and the extent of the previous cut."""
        mask = labels == OBJECT
        share = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1)
        inner = share + _STROKE_VOTES * self.on_object
        outer = 1 - share + _STROKE_VOTES * self.on_background
        colour = palette.log_ratio(self.sketch.memberships, inner, outer)
        missed = (
            ~mask.any(axis=0) * (1 - abs(self.x)),
            ~mask.any(axis=1)[:, None] * (1 - abs(self.y)),
        )
        return self.first | {
            "refitted colour": colour,
            "refitted share of peak": self._share_of_peak(self._peaks(colour + self.walls / 2)),
            "missed peak": self.peaks[0] * missed[0] + self.peaks[1] * missed[1],
            "near last cut": cv2.blur(share, (3 * _NEAR + 1,) * 2),
        }

    def _colour_cues(self) -> Cues:
        memberships, rim = self.sketch.memberships, self.sketch.rim
        corners = self.sketch.inside * self.radius**2 / 40
        unlikely = self.around + _STROKE_VOTES * rim + corners
        colour = palette.log_ratio(memberships, self.middle, unlikely)
        # A colour that lies beyond one side only may be the object, cut short by the frame.
        upright = abs(self.x) >= abs(self.y)
        sides = [upright & (self.x < 0), upright & (self.x > 0)]
        sides += [~upright & (self.y < 0), ~upright & (self.y > 0)]
        by_side = [palette.log_ratio(memberships, self.middle, self.around & s) for s in sides]
        inner = palette.local_likelihood(memberships, self.middle + 0.1 * ~self.outside, _WIDE)
        outer = palette.local_likelihood(memberships, self.around + 0.02, _WIDE)
        return {
            "colour": colour,
            "backdrop colour": self.sketch.backdrop.matches(),
            "not backdrop colour": self.sketch.backdrop.differs(),
            "one-sided colour": colour - np.min(by_side, axis=0),
            "local colour": inner - outer,
            "colour spread": np.log(palette.colour_average(memberships, self.radius) + 1e-3),
        }

    def _position_cues(self) -> Cues:
        return {
            "margin": np.maximum(np.maximum(abs(self.x), abs(self.y)) - 0.7, 0) / 0.3,
            "open sides": np.float32([[self.sketch.rim.sum() / (2 * sum(self.sketch.shape))]]),
            "bias": np.float32([[1]]),
        }

    def _walls(self, colour: np.ndarray) -> np.ndarray:
        """High where many edges lie between a pixel and the outside, and few towards the middle."""
        sketch = self.sketch

        def log_distance(lengths: np.ndarray, start: np.ndarray) -> np.ndarray:
            distance = sketch.distance(lengths, start)
            return np.log(distance / (distance[sketch.inside].mean() + 1e-3) + 0.1)

        # A path may start on the photo's edge too, with a handicap where that looks like object.
        handicap = np.where(self.around, np.maximum(colour + 1, 0) * ~self.outside, 1e6)
        centre = self.radius <= max(0.1, self.radius.min())
        walls = -log_distance(sketch.colour_lengths, centre) / 2
        for lengths in sketch.colour_lengths, sketch.mix_steps:
            walls += log_distance(lengths, handicap * 4 * lengths.mean())
        return walls

    def _peaks(self, score: np.ndarray) -> list[np.ndarray]:
        """Each pixel's odds against the best pixel of its column, and of its row."""
        smooth = np.where(self.outside, -20, cv2.GaussianBlur(score, (0, 0), 1.5))
        return [np.exp(smooth - smooth.max(axis, keepdims=True)) * ~self.outside for axis in (0, 1)]

    def _share_of_peak(self, peaks: list[np.ndarray]) -> np.ndarray:
        """The peaks, counting for more in a line where few pixels compete."""
        lengths = [self.sketch.inside.sum(axis).max() for axis in (0, 1)]
        column, row = (
            peaks[axis]
            / (4 * peaks[axis].sum(axis, keepdims=True) / np.float32(lengths[axis]) + 0.1)
            for axis in (0, 1)
        )
        return column + row

    def _tightness_cues(self) -> Cues:
        """Most rows and columns of a box cross its object, so each one's best pixel is likely on it."""
        column, row = self.peaks
        central = column * (1 - self.x**2) + row * (1 - self.y**2)
        rest = np.maximum(1 - central, 0) ** 2 + _STROKE_VOTES * self.sketch.rim
        return {
            "peak": (np.sqrt(column) - np.sqrt(row)) ** 2,
            "share of peak": self._share_of_peak(self.peaks),
            "colour of peaks": palette.log_ratio(self.sketch.memberships, central, rest),
        }

    def _near_strokes(self) -> np.ndarray:
        sketch = self.sketch
        if (sketch.marked == FREE).all():
            return np.float32([[0]])
        lengths = sketch.mix_steps / sketch.mix_steps.mean() + 0.2 * sketch.spans
        to_object, to_background = (
            np.exp(-np.minimum(sketch.distance(lengths, marks) / _STROKE_REACH, 20))
            for marks in (self.on_object, self.on_background)
        )
        return to_object - to_background


def _across(size: int, span: slice) -> np.ndarray:
    """Coordinates for a line of pixels that run from -1 to 1 across the span."""
    places = np.arange(size, dtype=np.float32) + 0.5 - span.start
    return 2 * places / (span.stop - span.start) - 1
