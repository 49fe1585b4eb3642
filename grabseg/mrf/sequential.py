"""The sequential approach: remove nodes by convex duality until the rest can be summed exactly.

Jaakkola and Jordan, "Recursive Algorithms for Approximating Probabilities in Graphical Models",
1996. A binary model is a Boltzmann machine, P(s) ~ exp(sum_i h_i s_i + sum_ij w_ij s_i s_j), and
summing out s_i gives the factor 1 + e^x, with x = h_i + sum_j w_ij s_j. For any mu and xi,

    mu x + H(mu)  <=  log(1 + e^x)  <=  x / 2 + lambda(xi) (x^2 - xi^2) + log(2 cosh(xi / 2))

where lambda(xi) = tanh(xi / 2) / 4 xi. The lower bound only shifts the neighbours' h, while the
upper one also couples the neighbours to each other.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np

from grabseg.errors import GrabsegError
from grabseg.mrf import junction_tree, structured_mean_field
from grabseg.mrf.checks import MAX_COST
from grabseg.mrf.elimination import Clique, cliques_of, orders
from grabseg.mrf.graph import Adjacency
from grabseg.mrf.model import Model
from grabseg.mrf.potts_form import PottsForm, potts_form
from grabseg.mrf.results import Inference
from grabseg.mrf.start import check_count

MAX_NODES = 2_500
"""The upper bound keeps a dense matrix of couplings."""

MAX_FILL = 200_000_000
"""Changes to couplings in one sweep; a complete graph of 840 nodes makes that many."""

_ALTERNATIVE = "use structured-mean-field and tree-reweighted"

_ENTRIES_PER_SWEEP = 2**23
"""The exact part is solved again in every sweep, so by default it gets fewer entries than fit."""

_SMALLEST_XI = 1e-6


def infer(
    model: Model, *, width: int | None = None, sweeps: int = 30, tolerance: float = 1e-4
) -> Inference:
    """Both bounds on log Z, and the marginals of the lower one.

    What is left for the junction tree has at most the given `width`. By default, nothing is removed
    from a model that fits it whole.
    """
    check_count("sweeps", sweeps)
    rest = model.without_forced()
    form = _checked_form(model, rest.model)
    if width is None or not rest.model.node_count:
        try:
            return junction_tree.infer(model)
        except junction_tree.TooLarge:
            width = (_ENTRIES_PER_SWEEP // rest.model.node_count).bit_length() - 2
    check_count("width", width, 0)
    plans = _eliminations(rest.model.adjacency)
    # With its best mu, the lower bound is mean field with one exact block and the removed nodes.
    blocks = min((_blocks_without_fill(cliques, width) for cliques in plans), key=np.count_nonzero)
    lower = structured_mean_field.infer(
        rest.model, blocks=blocks, sweeps=sweeps, tolerance=tolerance
    )
    splits = (_split_with_fill(cliques, width) for cliques in plans)
    machine = _Machine.of(rest.model, form, *min(splits, key=lambda split: len(split[0])))
    history, settled = _minimise_upper_bound(machine, sweeps, tolerance)
    return Inference(
        rest.complete_marginals(lower.marginals),
        tuple(history),
        lower.stopped if settled else "sweep limit",
        log_z_lower=lower.log_z_lower,
        log_z_upper=history[-1],
    )


def _checked_form(whole: Model, model: Model) -> PottsForm:
    form = potts_form(model) if model.label_count <= 2 and not whole.forbids_pairs else None
    if form is None:
        cause = "a binary model with positive factors"
    elif model.node_count > MAX_NODES:
        cause = f"at most {MAX_NODES:,} nodes, not {model.node_count:,}"
    else:
        return form
    raise GrabsegError(f"sequential needs {cause}; {_ALTERNATIVE}")


def _eliminations(adjacency: Adjacency) -> list[list[Clique]]:
    plans = [list(cliques_of(adjacency, order)) for order in islice(orders(adjacency), 2)]
    plans = [cliques for cliques in plans if sum(len(c) ** 2 for c in cliques) <= MAX_FILL]
    if not plans:
        raise GrabsegError(f"this model is too densely connected for sequential; {_ALTERNATIVE}")
    return plans


def _blocks_without_fill(cliques: list[Clique], width: int) -> np.ndarray:
    """Block 0 is what stays after removing, one by one, the node in the most oversized cliques."""
    blocks, holds = np.zeros(len(cliques), int), np.zeros((len(cliques),) * 2, np.bool_)
    for row, clique in zip(holds, cliques, strict=True):
        row[list(clique)] = True
    excess = holds.sum(axis=1) - (width + 1)
    votes = holds[excess > 0].sum(axis=0)
    while (excess > 0).any():
        node = np.where(blocks, 0, votes).argmax()
        blocks[node] = node + 1
        votes -= holds[holds[:, node] & (excess == 1)].sum(axis=0)
        excess -= holds[:, node]
    return blocks


def _split_with_fill(cliques: list[Clique], width: int) -> tuple[list[Clique], list[Clique]]:
    """The cliques to remove and to keep.

    The upper bound fills in the same edges as exact elimination, so a clique that is too wide stays
    so until its own node goes, and that must wait for all nodes below it in the junction tree.
    """
    gone = set()
    for clique in reversed(cliques):
        if len(clique) > width + 1 or (clique[1:] and clique[1] in gone):
            gone.add(clique[0])
    return [c for c in cliques if c[0] in gone], [c for c in cliques if c[0] not in gone]


class _Machine(NamedTuple):
    """A Boltzmann machine, and the order in which to sum it."""

    constant: float
    biases: np.ndarray  # h
    couplings: np.ndarray  # w, symmetric
    removed: list[Clique]
    kept: list[Clique]

    @classmethod
    def of(
        cls, model: Model, form: PottsForm, removed: list[Clique], kept: list[Clique]
    ) -> "_Machine":
        couplings = np.zeros((model.node_count, model.node_count))
        np.add.at(couplings, tuple(model.edges.T), 2 * form.couplings)
        couplings += couplings.T  # J [s != t] = J s + J t - 2 J s t
        biases = form.unary[:, 0] - form.unary[:, 1] - couplings.sum(axis=1) / 2
        return cls(-model.energy(np.zeros(model.node_count)), biases, couplings, removed, kept)


def _minimise_upper_bound(
    machine: _Machine, sweeps: int, tolerance: float
) -> tuple[list[float], bool]:
    """Move each xi^2 towards <x^2>, where the gradient vanishes; shorten steps that do not help."""
    bound, xi, target = _upper_bound(machine, None)
    history, step = [bound], 1.0
    while len(history) < sweeps:
        trial = _upper_bound(machine, xi * (target / xi) ** step)
        gain = bound - trial[0]
        if gain > 0:
            (bound, xi, target), step = trial, min(1.5 * step, 1)
        else:
            step /= 3
        history.append(bound)
        if abs(gain) <= tolerance:
            return history, True
    return history, False


def _upper_bound(
    machine: _Machine, given_xi: np.ndarray | None
) -> tuple[float, np.ndarray, np.ndarray]:
    """The bound, its xi (by default those that suit uniform s), and better ones."""
    bound, h, w = machine.constant, machine.biases.copy(), machine.couplings.copy()
    xi, slopes = np.empty((2, len(machine.removed)))
    for k, (i, *near) in enumerate(machine.removed):
        row = w[i, near]
        typical = np.sqrt((h[i] + row.sum() / 2) ** 2 + row @ row / 4)
        xi[k] = max(typical if given_xi is None else given_xi[k], _SMALLEST_XI)
        slope = slopes[k] = np.tanh(xi[k] / 2) / (4 * xi[k])
        bound += h[i] / 2 + slope * (h[i] ** 2 - xi[k] ** 2) + np.logaddexp(xi[k] / 2, -xi[k] / 2)
        h[near] += row / 2 + slope * row * (2 * h[i] + row)
        w[np.ix_(near, near)] += 2 * slope * np.outer(row, row)
        if given_xi is not None and np.abs(h[near]).max(initial=0) > MAX_COST:
            return np.inf, given_xi, given_xi  # Too small a xi squares the couplings at each step.
    log_z, moments = _sum_exactly(machine.kept, h, w)
    # The bound's derivatives by h_i and w_ij act as <s_i> and <s_i s_j>; the chain rule gives them.
    squares = np.empty(len(xi))
    for k, (i, *near) in reversed(list(enumerate(machine.removed))):
        row, pairs, means = w[i, near], moments[np.ix_(near, near)], moments[near, near]
        x, x_times_s = h[i] + row @ means, h[i] * means + pairs @ row
        squares[k] = h[i] * x + row @ x_times_s
        moments[i, i] = 1 / 2 + 2 * slopes[k] * x
        moments[i, near] = moments[near, i] = means / 2 + 2 * slopes[k] * x_times_s
    return float(bound + log_z), xi, np.sqrt(np.maximum(squares, xi**2 / 100))


def _sum_exactly(cliques: list[Clique], h: np.ndarray, w: np.ndarray) -> tuple[float, np.ndarray]:
    """log Z of the nodes in the cliques, and <s_i s_j> for every pair that shares one."""
    edges = np.array([(i, j) for i, *near in cliques for j in near], int).reshape(-1, 2)
    model = Model(np.outer(h, [0, -1]), edges, [[0, 0], [0, -1]], w[*edges.T])
    tree, moments = junction_tree.JunctionTree(model, cliques), np.zeros_like(w)
    for (i, *near), joint in tree.joints():
        joint = joint[1]
        moments[i, i] = joint.sum()
        for j in near:
            moments[i, j] = moments[j, i] = joint[1].sum()
            joint = joint[0] + joint[1]
    return tree.log_z, moments
