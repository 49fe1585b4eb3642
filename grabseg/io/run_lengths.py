"""COCO's compressed run-length encoding of a mask."""

from collections.abc import Iterator, Sequence

import numpy as np

from grabseg.box import Box


def encode_runs(mask: np.ndarray, box: Box, shape: Sequence[int]) -> str:
    """The "counts" of a picture whose set pixels are those of `mask`, which fills `box`.

    Runs go down the columns of the whole picture and start with unset pixels.
    """
    columns, rows = np.nonzero(np.diff(mask.T, axis=1, prepend=False, append=False))
    changes = (columns + box.x) * shape[0] + rows + box.y
    # A run that ends a column and one that starts the next are the same run.
    changes, times = np.unique(changes, return_counts=True)
    ends = np.union1d(changes[times == 1], [shape[0] * shape[1]])
    runs = np.diff(ends, prepend=0)
    runs[3:] -= runs[1:-2].copy()
    return "".join(character for run in runs.tolist() for character in _characters(run))


def _characters(number: int) -> Iterator[str]:
    """Five bits a character, lowest first, in two's complement; a sixth says that more follow."""
    more = True
    while more:
        bits, number = number & 31, number >> 5
        more = number != (-1 if bits & 16 else 0)
        yield chr(48 + bits + 32 * more)
