"""The verbs of inference, over one table of solvers."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError, check_choice
from grabseg.mrf import (
    annealing,
    block_gibbs,
    block_icm,
    chains,
    expansion,
    expansion_shrink,
    gibbs,
    graphcut,
    icm,
    junction_tree,
    mean_field,
    sequential,
    structured_mean_field,
    swap,
    swendsen_wang,
    tree_reweighted,
)
from grabseg.mrf.chains import Schedule, Seed
from grabseg.mrf.junction_tree import TooLarge
from grabseg.mrf.model import Model
from grabseg.mrf.results import Decoding, Inference, Samples


class Solver(NamedTuple):
    """What a solver can do."""

    decode: Callable[..., Decoding] | None = None
    infer: Callable[..., Inference] | None = None
    sample: Callable[..., Any] | None = None
    log_partition: Callable[..., Inference] | None = None


def _sampling(sampler: chains.Sampler) -> Solver:
    return Solver(
        partial(annealing.decode, sampler),
        partial(chains.infer, sampler),
        partial(chains.sample, sampler),
    )


def _variational(infer: Callable[..., Inference]) -> Solver:
    return Solver(partial(mean_field.decode, infer), infer, log_partition=infer)


SOLVERS = {
    "graphcut": Solver(graphcut.decode),
    "swap": Solver(swap.decode),
    "expansion": Solver(expansion.decode),
    "expansion-shrink": Solver(expansion_shrink.decode),
    "icm": Solver(icm.decode),
    "block-icm": Solver(block_icm.decode),
    "gibbs": _sampling(gibbs.sampler),
    "block-gibbs": _sampling(block_gibbs.sampler),
    "swendsen-wang": _sampling(swendsen_wang.sampler),
    "mean-field": _variational(mean_field.infer),
    "structured-mean-field": _variational(structured_mean_field.infer),
    "sequential": Solver(infer=sequential.infer, log_partition=sequential.infer),
    "tree-reweighted": Solver(
        tree_reweighted.decode, tree_reweighted.infer, log_partition=tree_reweighted.infer
    ),
    "junction-tree": Solver(
        junction_tree.decode, junction_tree.infer, junction_tree.sample, junction_tree.infer
    ),
}

_YIELDS = {"decode": "labels", "infer": "marginals", "sample": "samples", "log_partition": "log Z"}

_CHAINS_BY_DEFAULT = 4
"""When `auto` has to sample, several chains let R-hat notice modes that one would not leave."""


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
    result = _run(solver, "decode", model, init, rng, options)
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
        solver, options = _best_sampler(model), {"chains": _CHAINS_BY_DEFAULT} | options
    return _shaped(_run(solver, "infer", model, init, rng, options), model, solver)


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
        return _shaped(_run(solver, "log_partition", model, init, rng, options), model, solver)
    with suppress(TooLarge):
        return infer(model, "junction-tree")
    lower = infer(model, "structured-mean-field", init=init, **options)
    upper = infer(model, "tree-reweighted", **options)
    both = f"{lower.solver} and {upper.solver}"
    return replace(lower, log_z_upper=upper.log_z_upper, solver=both)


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
    try:
        name = "junction-tree" if solver == "auto" else solver
        stream = _run(name, "sample", model, init, rng, {"schedule": schedule} | options)
    except TooLarge:
        if solver != "auto":
            raise
        name = _best_sampler(model)
        stream = _run(name, "sample", model, init, rng, {"schedule": schedule} | options)
    return Samples((labels.reshape(model.shape) for labels in stream), chains, name)


def _run(
    solver: str, verb: str, model: Model, init: ArrayLike | None, rng: Seed, options: dict
) -> Any:
    check_choice("solver", solver, SOLVERS)
    function = getattr(SOLVERS[solver], verb)
    if function is None:
        able = ", ".join(name for name, entry in SOLVERS.items() if getattr(entry, verb))
        raise GrabsegError(f"{solver} does not yield {_YIELDS[verb]}; choose from {able}")
    accepted = _options_of(function)
    for name in options.keys() - accepted:
        known = ", ".join(sorted(accepted - {"schedule"})) or "none"
        raise GrabsegError(f"{solver} has no option {name!r} here; it takes {known}")
    common = {name: value for name, value in (("init", init), ("rng", rng)) if name in accepted}
    return function(model, **common, **options)


def _options_of(function: Callable) -> set[str]:
    """The keyword options of a function, and of the sampler or solver that it is made to run."""
    parts = function, *getattr(function, "args", ())
    parameters = (p for part in parts for p in inspect.signature(part).parameters.values())
    return {parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY}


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
    return "swendsen-wang" if swendsen_wang.attractive_form(model) else "block-gibbs"
