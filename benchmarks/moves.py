"""Expansion and swap beside gco-wrapper, on the Middlebury stereo and denoising models."""

from collections.abc import Iterator
from pathlib import Path

import gco
import numpy as np
from PIL import Image

from benchmarks.measure import Row, speed_row, timed
from grabseg import mrf

Costs = tuple[np.ndarray, np.ndarray]


def run(data: Path) -> Iterator[Row]:
    folder = data / "middlebury"
    for name, (unary, table) in ("Tsukuba", _tsukuba(folder)), ("Penguin", _penguin(folder)):
        for solver in "expansion", "swap":
            _decode(unary[:9, :9], table, solver)  # Warm up.
            ours, seconds = timed(_decode, unary, table, solver)
            labels, peer_seconds = timed(
                gco.cut_grid_graph_simple, unary, table, n_iter=-1, algorithm=solver
            )
            peer = mrf.Model.grid(unary, table).energy(labels)
            yield speed_row(f"{name}, {solver}: time", seconds, "gco-wrapper", peer_seconds)
            excess = f"{ours / peer - 1:+.2%}"
            yield Row(
                f"{name}, {solver}: energy", f"{ours:,.0f}", f"gco-wrapper {peer:,.0f}", excess
            )


def _decode(unary: np.ndarray, table: np.ndarray, solver: str) -> float:
    return mrf.decode(mrf.Model.grid(unary, table), solver).energy


def _read(path: Path, mode: str) -> np.ndarray:
    return np.asarray(Image.open(path).convert(mode), np.int32)


def _distances(label_count: int) -> np.ndarray:
    labels = np.arange(label_count, dtype=np.int32)
    return abs(labels[:, None] - labels)


def _tsukuba(folder: Path) -> Costs:
    """Stereo matching with 16 disparities."""
    left, right = (_read(folder / f"tsukuba-im{side}.png", "RGB") for side in "LR")
    mismatch = [abs(left - np.roll(right, d, 1)).sum(2, dtype=np.int32) for d in range(16)]
    return np.minimum(np.stack(mismatch, axis=2), 60), 20 * np.minimum(_distances(16), 2)


def _penguin(folder: Path) -> Costs:
    """Denoising with 256 grey levels, under truncated linear costs since gco needs a metric."""
    noisy, known = (_read(folder / f"penguin-{part}.png", "L") for part in ("input", "mask"))
    return _distances(256)[noisy] * (known[..., None] > 0), np.minimum(_distances(256), 40)
