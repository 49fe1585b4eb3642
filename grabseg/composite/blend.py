"""Gradient-domain blending, with one smooth correction for each frame.

Adding a field u_k to frame k's part should cancel the step at every seam and change other
gradients little. That Poisson problem is smooth within each part, so each field lives on a coarse
grid (after Szeliski, Uyttendaele and Steedly, "Fast Poisson Blending using Multi-Splines", 2011):

    minimise  sum_seams w (u_a - u_b + a - b)^2  +  sum_k |grad u_k|^2  +  |u_k / reach|^2
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from grabseg.composite.exposure import Tone
from grabseg.composite.frames import in_parallel
from grabseg.composite.layers import Layer, cells_holding
from grabseg.jit import inline, lean_kernel
from grabseg.pixels import white

_GRID_CELLS, _MOST_COUPLINGS = 8000, 100_000
"""Where many frames meet at each grid point, as in star trails, the grid is made coarser."""

_MOST_CROSSINGS = 100_000
"""Seams longer than this are sampled."""

_REACH = 0.15
"""A correction fades over this share of a frame's size, so that distant colours do not drift."""

_LARGEST_STEP, _LARGEST_SPREAD = 96, 48
"""In levels of 255. Past these the frames show different things, and blending would bleed."""

_NOISE = 3
"""In levels of 255: about how far noise pulls the lesser of two measurements towards zero."""


class Blender:
    """Watches the frames as they are pasted, then corrects the composite."""

    def __init__(self, labels: np.ndarray, tones: Sequence[Tone], channels: int) -> None:
        self.labels = labels
        none = np.array([Tone()])  # Label 0 has no frame.
        self.tones = np.concatenate([none, tones]).astype(np.float32)[..., :channels].copy()
        self.rows, self.columns, self.stride = _crossings(labels)
        along = labels[self.rows, self.columns]
        self.sides = along[:, 1:3]
        self.at_speck = (along[:, ::2] != along[:, 1::2]).any(axis=1)
        self.differences = np.zeros((*self.rows.shape, channels), np.float32)

    def observe(self, label: int, layer: Layer) -> None:
        """Note a frame's colours on both sides of its seams."""
        crossing, side = np.nonzero(self.sides == label)
        index, cover = layer.locate(self.rows[crossing], self.columns[crossing])
        gain, offset = self.tones[label]
        colours = layer.colours_at(index) * (gain * 255 / white(layer.colour.dtype)) + offset
        colours[cover == 0] = np.nan
        self.differences[crossing] += colours.clip(0, 255) * (1 - 2 * side)[:, None, None]

    def correct(self, colour: np.ndarray, frame_size: float) -> None:
        """Apply the tones and the fields to the pasted pixels, in place."""
        spacing, used = _grid(self.labels, len(self.tones))
        fields = self._fields(spacing, used, _REACH * frame_size)
        scale = white(colour.dtype)
        fields = (fields + self.tones[:, None, None, 1]) * np.float32(scale / 255)
        gains, labels = self.tones[:, 0].copy(), self.labels.astype(np.uint16)
        rounding = 0.0 if colour.dtype.kind == "f" else 0.5

        def correct_rows(top: int) -> None:
            _correct(colour, labels, top, top + 256, gains, fields, spacing, scale, rounding)

        list(in_parallel(correct_rows, range(0, len(colour), 256)))

    def _fields(self, spacing: int, used: np.ndarray, reach: float) -> np.ndarray:
        """Solve for every frame's correction at the grid points that it uses."""
        count = int(used.sum())
        unknown = np.full(used.shape, -1, np.int32)
        unknown[used] = np.arange(count)
        # The grid point nearest a seam's far pixel is a corner of the cells on both sides.
        row, column = np.rint(np.array([self.rows, self.columns])[..., 2:3] / spacing).astype(int)
        seams = _differencing(unknown[self.sides, row, column], count)
        slopes = _differencing(_grid_pairs(unknown), count)
        steps, trust = _steps(self.differences)
        steps[self.at_speck] = 0  # A single pixel was chosen for its contrast, and keeps it.
        weighted = seams.T @ sparse.diags_array(trust * self.stride)
        fading = sparse.eye_array(count) * (spacing / reach) ** 2
        system = weighted @ seams + slopes.T @ slopes + fading
        factors = splu(system.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        fields = np.zeros((*used.shape, steps.shape[1]), np.float32)
        fields[used] = factors.solve(-(weighted @ steps))
        return fields


def _crossings(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Rows and columns (N, 4) of short lines across the seams, and how many each stands for."""
    height, width = labels.shape
    lines = []
    seams = [
        (first != second) & (first > 0) & (second > 0)
        for first, second in ((labels[:-1], labels[1:]), (labels[:, :-1], labels[:, 1:]))
    ]
    stride = int(sum(map(np.count_nonzero, seams))) // _MOST_CROSSINGS + 1
    for seam, direction in zip(seams, ((1, 0), (0, 1)), strict=True):
        starts = np.unravel_index(np.flatnonzero(seam)[::stride], seam.shape)
        lines.append(np.array(starts)[..., None] + np.outer(direction, range(-1, 3))[:, None])
    rows, columns = np.concatenate(lines, axis=1)
    return rows.clip(0, height - 1), columns.clip(0, width - 1), stride


def _steps(differences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The step between two frames at each crossing, and how far to trust it.

    The step is the median along the line, but little more than either side shows by itself:
    a star or an edge in one frame is not a step.
    """
    known = np.count_nonzero(~np.isnan(differences[..., 0]), axis=1)
    ordered, crossing = np.nan_to_num(np.sort(differences, axis=1)), np.arange(len(known))
    steps = (ordered[crossing, (known - 1) // 2] + ordered[crossing, known // 2]) / 2
    sides = np.abs(differences[:, ::2] + differences[:, 1::2]) / 2
    most = np.fmin(np.fmin(sides[:, 0], sides[:, 1]) + _NOISE, _LARGEST_STEP)
    steps = steps.clip(-most, most)
    spread = ordered[crossing, known - 1] - ordered[:, 0]
    misfit = np.hypot(np.abs(steps) / _LARGEST_STEP, spread / _LARGEST_SPREAD).max(axis=1)
    return steps, (1 - misfit.clip(max=1) ** 2) ** 2 * (known > 0)  # Tukey's biweight


def _grid(labels: np.ndarray, label_count: int) -> tuple[int, np.ndarray]:
    """A grid spacing, and for each label the grid points around its pixels."""
    spacing = max(round(np.sqrt(labels.size / _GRID_CELLS)), 2)
    while True:
        cells = np.pad(cells_holding(labels, spacing, label_count) > 0, ((0, 0), (1, 1), (1, 1)))
        cells[0] = False
        used = cells[:, :-1, :-1] | cells[:, :-1, 1:] | cells[:, 1:, :-1] | cells[:, 1:, 1:]
        if np.square(used.sum(axis=0)).sum() <= _MOST_COUPLINGS or spacing > max(labels.shape):
            return spacing, used
        spacing *= 2


def _grid_pairs(unknown: np.ndarray) -> np.ndarray:
    """The (N, 2) unknowns that are neighbours in one frame's grid."""
    pairs = []
    for first, second in (unknown[:, :-1], unknown[:, 1:]), (unknown[..., :-1], unknown[..., 1:]):
        both = (first >= 0) & (second >= 0)
        pairs.append(np.stack([first[both], second[both]], axis=1))
    return np.concatenate(pairs)


def _differencing(pairs: np.ndarray, count: int) -> sparse.csr_array:
    """The matrix whose rows give u[first] - u[second]."""
    signs, starts = np.tile([1.0, -1.0], len(pairs)), np.arange(len(pairs) + 1) * 2
    return sparse.csr_array((signs, pairs.ravel(), starts), shape=(len(pairs), count))


@inline
def _between_rows(fields: np.ndarray, k: int, row: int, column: int, c: int, down: float) -> float:
    return (1 - down) * fields[k, row, column, c] + down * fields[k, row + 1, column, c]


@lean_kernel
def _correct(
    colour: np.ndarray,
    labels: np.ndarray,
    top: int,
    bottom: int,
    gains: np.ndarray,
    fields: np.ndarray,
    spacing: int,
    brightest: float,
    rounding: float,
) -> None:
    """colour = gain * colour + the label's field, interpolated bilinearly."""
    for y in range(top, min(bottom, len(labels))):
        row, down = y // spacing, y % spacing / spacing
        for column in range(fields.shape[2] - 1):
            start = column * spacing
            for c in range(colour.shape[2]):
                label, left, slope = -1, 0.0, 0.0
                for x in range(start, min(start + spacing, labels.shape[1])):
                    if labels[y, x] != label:
                        label = labels[y, x]
                        left = _between_rows(fields, label, row, column, c, down)
                        right = _between_rows(fields, label, row, column + 1, c, down)
                        slope = (right - left) / spacing
                    value = gains[label, c] * colour[y, x, c] + left + slope * (x - start)
                    colour[y, x, c] = min(max(value + rounding, 0.0), brightest)
