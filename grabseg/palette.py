"""The one palette of strokes, label maps and previews: label k has the colour PALETTE[k]."""

import colorsys

import numpy as np

NAMED = {
    "green": (0, 255, 0),
    "red": (255, 0, 0),
    "blue": (0, 0, 255),
    "yellow": (255, 255, 0),
    "magenta": (255, 0, 255),
    "cyan": (0, 255, 255),
    "orange": (255, 128, 0),
    "violet": (128, 0, 255),
}


def _further_colour(label: int) -> list[int]:
    """Steps of the golden ratio round the hue circle keep nearby labels far apart in colour."""
    hue, saturation, value = label * 0.618034 % 1, 0.75 - label % 2 * 0.3, 0.95 - label % 3 * 0.2
    return [round(255 * channel) for channel in colorsys.hsv_to_rgb(hue, saturation, value)]


PALETTE = np.array(
    [(0, 0, 0), *NAMED.values(), *map(_further_colour, range(len(NAMED) + 1, 256))], np.uint8
)


def colours_of(labels: np.ndarray) -> np.ndarray:
    """The RGB colour of each label; past 255 the colours repeat."""
    return PALETTE[np.where(labels > 0, (labels - 1) % 255 + 1, 0)]
