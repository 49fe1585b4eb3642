"""The verbs of inference, and the choices that `auto` makes."""

from contextlib import suppress
from copy import copy
from dataclasses import asdict, replace
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.mrf import (
    graphcut,
    swendsen_wang,
)
from grabseg.mrf.chains import Schedule, Seed
from grabseg.mrf.junction_tree import TooLarge
from grabseg.mrf.model import Model
from grabseg.mrf.results import Decoding, Inference, Samples
from grabseg.mrf.start import sweep_limit
from grabseg.mrf.table import run

_WEAK_FIELD = 0.1
"""Unary costs below this share of the couplings let large clusters flip."""


def decode(
    model: Model,
    solver: str = "auto",
    *,
    init: ArrayLike | None = None,
    rng: Seed = 0,
    **options: Any,
) -> Decoding:
    """Find a labelling of low energy. Every solver takes `init` and `rng`, if only to ignore it.

    `auto` is graphcut where that is exact and expansion for a smoothness prior. Otherwise it is
    junction-tree if the model fits; if not, tree-reweighted, then annealing if a gap remains.

    Examples
    --------
    >>> decode(Model([[0, 2], [3, 0]], [[0, 1]], [[0, 5], [5, 0]])).labels.tolist()
    [1, 1]
    """
    if model.offset == np.inf:  # A clamped label is forbidden, but the rest can still be improved.
        model = copy(model)
        model.offset = 0.0
        result = decode(model, solver, init=init, rng=rng, **options)
        return replace(result, energy=np.inf, history=(), lower_bound=None)
    if solver == "auto" and graphcut.is_attractive(model):
        solver, options = "graphcut", {}
    elif solver == "auto" and _is_smoothing(model):
        solver = "expansion"
    elif solver == "auto":
        return _decode_any_model(model, init, rng, options)
    result = run(solver, "decode", model, init, rng, options)
    return replace(result, labels=result.labels.reshape(model.shape), solver=solver)


def infer(
    model: Model,
    solver: str = "auto",
    *,
    init: ArrayLike | None = None,
    rng: Seed = 0,
    **options: Any,
) -> Inference:
    """Find each node's marginal distribution, of shape `model.shape + (K,)`.

    `auto` is junction-tree if the model fits, and a sampler, which gets the options, if not.
    """
    if solver == "auto":
        with suppress(TooLarge):
            return infer(model, "junction-tree")
        solver, options = _best_sampler(model), _long_run(model) | options
    return _shaped(run(solver, "infer", model, init, rng, options), model, solver)


def log_partition(
    model: Model,
    solver: str = "auto",
    *,
    init: ArrayLike | None = None,
    rng: Seed = 0,
    **options: Any,
) -> Inference:
    """`infer`, for log Z: `auto` is exact if the model fits, and gives both bounds if not."""
    if solver != "auto":
        return _shaped(run(solver, "log_partition", model, init, rng, options), model, solver)
    with suppress(TooLarge):
        return infer(model, "junction-tree")
    lower = infer(model, "structured-mean-field", init=init, **options)
    upper = infer(model, "tree-reweighted", **options)
    with suppress(GrabsegError):  # It suits few models, but is often much tighter on those.
        both = infer(model, "sequential", **options)
        lower = max(lower, both, key=attrgetter("log_z_lower"))
        upper = min(upper, both, key=attrgetter("log_z_upper"))
    names = " and ".join(dict.fromkeys([lower.solver, upper.solver]))
    return replace(lower, log_z_upper=upper.log_z_upper, solver=names)


def sample(
    model: Model,
    solver: str = "auto",
    *,
    init: ArrayLike | None = None,
    rng: Seed = 0,
    sweeps: int = Schedule.sweeps,
    burn_in: int = Schedule.burn_in,
    thin: int = 1,
    chains: int = 1,
    **options: Any,
) -> Samples:
    """Stream `chains * (sweeps // thin)` labellings drawn from the model, after `burn_in` sweeps.

    `auto` is junction-tree if the model fits, and a Markov chain if not.
    """
    schedule = Schedule(sweeps, burn_in, thin, chains)
    if solver == "auto":
        with suppress(TooLarge):
            return sample(model, "junction-tree", rng=rng, **asdict(schedule))
        solver = _best_sampler(model)
    stream = run(solver, "sample", model, init, rng, {"schedule": schedule} | options)
    return Samples((labels.reshape(model.shape) for labels in stream), chains, solver)


def _shaped(result: Inference, model: Model, solver: str) -> Inference:
    marginals = result.marginals.reshape(*model.shape, model.label_count)
    return replace(result, marginals=marginals, solver=solver)


def _decode_any_model(model: Model, init: ArrayLike | None, rng: Seed, options: dict) -> Decoding:
    with suppress(TooLarge):
        return decode(model, "junction-tree")
    bounded = decode(model, "tree-reweighted", init=init)
    if bounded.stopped == "optimal":
        return bounded
    annealed = decode(model, "block-gibbs", init=bounded.labels, rng=rng, **options)
    both = f"{bounded.solver} and {annealed.solver}"
    return replace(annealed, lower_bound=bounded.lower_bound, solver=both)


def _is_smoothing(model: Model) -> bool:
    """Whether the edges share one rule, which charges only for disagreement, as in images."""
    costs = model.costs
    shared = len(costs.tables) == 1 and (len(model.edges) > 1 or costs.features.size > 0)
    lowest = min(costs.tables[0].min(), costs.weights.min(initial=0))
    return shared and lowest >= 0 and not np.diagonal(costs.tables[0]).any()


def _best_sampler(model: Model) -> str:
    """Clusters flip freely only where unary costs hardly resist; elsewhere cheap sweeps win."""
    form = swendsen_wang.attractive_form(model)
    if form is None or form.unary.max() == np.inf:
        return "gibbs"
    is_weak = np.ptp(form.unary, axis=1).mean() < _WEAK_FIELD * form.couplings.mean()
    return "swendsen-wang" if is_weak else "gibbs"


def _long_run(model: Model) -> dict[str, int]:
    """Several chains, so that R-hat notices modes that one would not leave."""
    sweeps = 10 * sweep_limit(model, None)
    return {"chains": 4, "sweeps": sweeps, "burn_in": sweeps // 10}
