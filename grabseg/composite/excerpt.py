"""The few blocks of a full-size frame that lie along its seams, kept after the rest is dropped."""

import numpy as np

from grabseg.composite.layers import NONE, Layer

BLOCK = 8


class Excerpt:
    """Reads like a `Layer` that has no data outside the wanted blocks of the canvas."""

    def __init__(self, layer: Layer, wanted: np.ndarray) -> None:
        down, across = (place.astype(np.int32) * BLOCK for place in np.nonzero(wanted))
        inside = np.arange(BLOCK, dtype=np.int32)
        rows, columns = down[:, None, None] + inside[:, None], across[:, None, None] + inside
        index, cover = layer.locate(rows, columns)
        self._slots = np.zeros(wanted.shape, np.int32)  # Slot 0 is a block without data.
        self._slots[wanted] = np.arange(1, len(down) + 1)
        self._cover = np.concatenate([np.full(BLOCK**2, NONE, np.uint8), cover.ravel()])
        self._colour = np.concatenate(
            [np.zeros((BLOCK**2, 3), np.uint8), layer.colours_at(index.ravel())]
        )

    def locate(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slot = self._slots[rows // BLOCK, columns // BLOCK]
        index = (slot * BLOCK + rows % BLOCK) * BLOCK + columns % BLOCK
        return index, self._cover.take(index)

    def colours_at(self, index: np.ndarray) -> np.ndarray:
        return self._colour.take(index, axis=0)
