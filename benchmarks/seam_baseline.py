"""The colour seam energy, and the Middlebury benchmark's way of minimising it.

Nothing here uses grabseg, so that it can judge grabseg's labels.
"""

import maxflow
import numpy as np

_FORBIDDEN = 1e7


class SeamProblem:
    """Frames as RGB or RGBA arrays of one size, and strokes. Labels count from 1."""

    def __init__(self, frames: list[np.ndarray], strokes: np.ndarray | None = None) -> None:
        stack = np.array(frames)
        self.shape = stack.shape[1:3]
        stack = stack.reshape(len(frames), -1, stack.shape[3])
        allowed = stack[..., 3] > 0 if stack.shape[2] == 4 else np.ones(stack.shape[:2], bool)
        self.colours = (stack[..., :3] * allowed[..., None]).astype(np.float32)
        self.covered = allowed.any(axis=0)
        if strokes is not None:
            numbers = np.arange(1, len(frames) + 1)[:, None]
            allowed &= (strokes.ravel() == 0) | (strokes.ravel() == numbers)
        self.unary = _FORBIDDEN * (~allowed & self.covered)
        self.pixels = np.arange(stack.shape[1])
        grid = self.pixels.reshape(self.shape)
        p = np.concatenate([grid[:, :-1].ravel(), grid[:-1].ravel()])
        q = np.concatenate([grid[:, 1:].ravel(), grid[1:].ravel()])
        in_picture = self.covered[p] & self.covered[q]
        self.p, self.q = p[in_picture], q[in_picture]

    def energy(self, labels: np.ndarray) -> float:
        """Seam costs, plus a huge cost for each broken stroke or pixel without data."""
        chosen = labels.ravel().astype(int) - 1
        unlabelled = _FORBIDDEN * np.count_nonzero(self.covered & (chosen < 0))
        return unlabelled + self.unary[chosen, self.pixels].sum() + self._seams(chosen).sum()

    def expand(self) -> np.ndarray:
        """Alpha-expansion on the full grid, until a sweep gains under 0.1%."""
        chosen = self.unary.argmin(axis=0)
        energy = self.energy(chosen + 1)
        while True:
            for alpha in range(len(self.colours)):
                chosen[self._takers(chosen, alpha)] = alpha
            before, energy = energy, self.energy(chosen + 1)
            if before - energy <= 0.001 * before:
                return ((chosen + 1) * self.covered).reshape(self.shape)

    def _seams(self, chosen: np.ndarray) -> np.ndarray:
        costs = np.zeros(len(self.p))
        cut = np.flatnonzero(chosen[self.p] != chosen[self.q])
        p, q = self.p[cut], self.q[cut]
        a, b = self.colours[chosen[p], [p, q]], self.colours[chosen[q], [p, q]]
        costs[cut] = np.linalg.norm(a - b, axis=2).sum(axis=0) + 1
        return costs

    def _takers(self, chosen: np.ndarray, alpha: int) -> np.ndarray:
        """The pixels that take alpha in the best expansion move (Kolmogorov and Zabih 2004)."""
        p, q, count = self.p, self.q, len(chosen)

        def against_alpha(own: np.ndarray, other: np.ndarray) -> np.ndarray:
            across = self.colours[chosen[own], other] - self.colours[alpha, other]
            return (here[own] + np.linalg.norm(across, axis=1) + 1) * (chosen[own] != alpha)

        here = np.linalg.norm(self.colours[chosen, self.pixels] - self.colours[alpha], axis=1)
        neither, q_only, p_only = self._seams(chosen), against_alpha(p, q), against_alpha(q, p)
        bias = self.unary[alpha] - self.unary[chosen, self.pixels]
        bias += np.bincount(p, (p_only - q_only - neither) / 2, count)
        bias += np.bincount(q, (q_only - p_only - neither) / 2, count)
        capacities = ((p_only + q_only - neither) / 2).clip(min=0)
        graph = maxflow.GraphFloat(count, len(p))
        nodes = graph.add_nodes(count)
        graph.add_edges(p, q, capacities, capacities)
        graph.add_grid_tedges(nodes, bias, 0.0)
        graph.maxflow()
        return graph.get_grid_segments(nodes)
