"""The few blocks of a full-size frame that lie along its seams, kept after the rest is dropped."""

import numpy as np

from grabseg.composite.layers import Layer

BLOCK = 8


class Excerpt:
    """Reads like a `Layer` that has no data outside the wanted blocks; there is at least one."""

    def __init__(self, layer: Layer, wanted: np.ndarray) -> None:
        self._blocks, self._across = np.flatnonzero(wanted), wanted.shape[1]
        top, left = (
            np.array(np.divmod(self._blocks, self._across), np.int32)[..., None, None] * BLOCK
        )
        inside = np.arange(BLOCK, dtype=np.int32)
        index, self._cover = layer.locate(top + inside[:, None], left + inside)
        self._colour = layer.colours_at(index.ravel())

    def locate(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        block = rows // BLOCK * self._across + columns // BLOCK
        slot = np.searchsorted(self._blocks[:-1], block)
        index = slot * BLOCK**2 + (rows & BLOCK - 1) * BLOCK + (columns & BLOCK - 1)
        return index, self._cover.take(index) * (self._blocks.take(slot) == block)

    def colours_at(self, index: np.ndarray) -> np.ndarray:
        return self._colour.take(index, axis=0)
