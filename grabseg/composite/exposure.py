"""Evening out exposure and white balance, from the pixels on which two frames agree."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from grabseg.composite.layers import WHOLE, Layer

_SAMPLES = 4000
_TOLERANCE = 8.0
"""In levels of 255: more than noise and the tone curve leave, less than a change of content."""

_GAINS = np.geomspace(1 / 3, 3, 45)
_LEAST_AGREEMENT = 0.5
"""A change that most of the picture does not share is a lamp or a passer-by, not exposure."""


class Tone(NamedTuple):
    """The map gain * value + offset for each of red, green and blue, in levels of 255."""

    gain: np.ndarray = np.ones(3)
    offset: np.ndarray = np.zeros(3)

    def applied(self, colour: np.ndarray) -> np.ndarray:
        """The map's result on 8-bit RGB."""
        if (self.gain == 1).all() and not self.offset.any():
            return colour
        table = np.arange(256)[:, None, None] * self.gain + self.offset
        return cv2.LUT(colour, np.rint(table.clip(0, 255)).astype(np.uint8))


def match_exposures(layers: Sequence[Layer], canvas: tuple[int, int], reference: int) -> list[Tone]:
    """The tone that makes each layer look like the reference, or like those that lead to it."""
    step = max(round(np.sqrt(np.mean([layer.box.area for layer in layers]) / _SAMPLES)), 1)
    rows, columns = np.mgrid[step // 2 : canvas[0] : step, step // 2 : canvas[1] : step]
    samples = [_sample(layer, rows.ravel(), columns.ravel(), step) for layer in layers]
    target, known = np.zeros((rows.size, 3), np.float32), np.zeros(rows.size, bool)
    tones, waiting = [Tone()] * len(layers), list(range(len(layers)))
    number = reference
    while waiting:
        waiting.remove(number)
        places, colours = samples[number]
        shared = known[places]
        tone = tones[number] = _fit(colours[shared], target[places[shared]])
        target[places[~shared]] = colours[~shared] * tone.gain + tone.offset
        known[places] = True
        number = max(waiting, key=lambda other: known[samples[other][0]].sum(), default=number)
    return tones


def centred(tones: Sequence[Tone]) -> list[Tone]:
    """The same matching, aimed at the average exposure instead of one layer's."""
    gain, offset = np.mean(tones, axis=0)
    return [Tone(tone.gain / gain, (tone.offset - offset) / gain) for tone in tones]


def _sample(
    layer: Layer, rows: np.ndarray, columns: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """Which of the positions the layer covers, and its mean colours around them."""
    index, cover = layer.locate(rows, columns)
    window = (step | 1, step | 1)
    inner = cv2.erode(layer.cover_map(), np.ones(window, np.uint8)).take(index)
    places = np.flatnonzero((cover == WHOLE) & (inner == WHOLE))
    smooth = layer._replace(colour=cv2.blur(layer.colour, window))
    return places, smooth.colours_at(index[places]).astype(np.float32)


def _fit(source: np.ndarray, target: np.ndarray) -> Tone:
    """Start from the gain that most samples support, then refit to those that agree."""
    unclipped = (np.maximum(source, target).max(axis=1) < 250) & (source.sum(axis=1) > 0)
    source, target = source[unclipped], target[unclipped]
    if len(source) < 16:
        return Tone()
    misfit = np.abs(_GAINS[:, None] * source.mean(axis=1) - target.mean(axis=1))
    tone = Tone(np.full(3, _GAINS[misfit.clip(max=_TOLERANCE).sum(axis=1).argmin()]))
    for tolerance in np.array([4, 3, 2, 1.5, 1, 1]) * _TOLERANCE:
        agree = _errors(tone, source, target) < tolerance
        if agree.mean() < _LEAST_AGREEMENT:
            return Tone()
        tone = _line(source[agree], target[agree])
    # Leave a frame exactly as it is unless the tone explains most of the difference.
    before, after = (_errors(each, source[agree], target[agree]).mean() for each in (Tone(), tone))
    return tone if before > max(1.5 * after, 1) else Tone()


def _errors(tone: Tone, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.abs(source * tone.gain + tone.offset - target).max(axis=1)


def _line(source: np.ndarray, target: np.ndarray) -> Tone:
    """Match mean and spread. A flat sky has little spread, and gets the ratio of its means."""
    ours, theirs = source.mean(axis=0), target.mean(axis=0)
    ratio = ((theirs + 1) / (ours + 1)).clip(_GAINS[0], _GAINS[-1])
    prior = (_TOLERANCE / 2) ** 2
    gain = np.sqrt((target.var(axis=0) + prior * ratio**2) / (source.var(axis=0) + prior))
    return Tone(gain, theirs - gain * ours)
