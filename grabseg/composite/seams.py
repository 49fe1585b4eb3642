"""The four seam costs of Agarwala et al., "Interactive Digital Photomontage", 2004."""

from collections.abc import Sequence

import numpy as np

from grabseg.composite.excerpt import Excerpt
from grabseg.composite.layers import Layer
from grabseg.mrf import Seams
from grabseg.pyramid import PixelGraph

_STRONG_EDGE = 64.0
"""A seam costs half as much along an edge whose gradients have this length."""


def sample(
    layers: Sequence[Layer | Excerpt], rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every frame's colours (N, K, channels) at some pixels, and where it has data (K, N).

    A frame is black where it has none. Part of a pixel counts only if no frame has all of it.
    """
    indices, covers = zip(*(layer.locate(rows, columns) for layer in layers), strict=True)
    has_data = np.array(covers) >= np.max(covers, axis=0, initial=1)
    channels = layers[0].colours_at(indices[0][:0]).shape[1]
    colours = np.zeros((len(rows), len(layers), channels), np.float32)
    for k, layer in enumerate(layers):
        known = np.flatnonzero(has_data[k])
        colours[known, k] = layer.colours_at(indices[k][known])
    if channels > 3:  # Several colours a pixel: make distances the root of their mean square.
        colours *= np.float32(np.sqrt(3 / channels))
    return colours, has_data


def seam_costs(
    seam: str,
    layers: Sequence[Layer | Excerpt],
    shape: tuple[int, int],
    graph: PixelGraph,
    colours: np.ndarray,
) -> Seams:
    """The pairwise costs among a graph's pixels, whose `colours` come from `sample`."""
    if seam == "color":
        return Seams(colours)
    gradients = np.dstack([_slopes(layers, shape, graph, *step) for step in ((1, 0), (0, 1))])
    if seam == "edge":
        return Seams(colours, 1 + np.linalg.norm(gradients, axis=2) / _STRONG_EDGE)
    return Seams(gradients if seam == "gradient" else np.dstack([colours, gradients]))


def _slopes(
    layers: Sequence[Layer | Excerpt],
    shape: tuple[int, int],
    graph: PixelGraph,
    down: int,
    across: int,
) -> np.ndarray:
    """The difference between each pixel's two neighbours in one direction, where both have data."""
    (after, known_after), (before, known_before) = (
        sample(
            layers,
            (graph.rows + sign * down).clip(0, shape[0] - 1),
            (graph.columns + sign * across).clip(0, shape[1] - 1),
        )
        for sign in (1, -1)
    )
    return np.subtract(after, before, dtype=np.float32) * (known_after & known_before).T[..., None]
