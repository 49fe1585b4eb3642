"""The table of solvers: what each can do, and how to call it."""

import inspect
from collections.abc import Callable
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
from grabseg.mrf.chains import Seed
from grabseg.mrf.model import NO_LABELLING, Model
from grabseg.mrf.results import Decoding, Inference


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


def run(
    solver: str, verb: str, model: Model, init: ArrayLike | None, rng: Seed, options: dict
) -> Any:
    """Call one entry of the table, with `init` and `rng` if it has a use for them."""
    check_choice("solver", solver, SOLVERS)
    function = getattr(SOLVERS[solver], verb)
    if function is None:
        able = ", ".join(name for name, entry in SOLVERS.items() if getattr(entry, verb))
        raise GrabsegError(f"{solver} does not yield {_YIELDS[verb]}; choose from {able}")
    if model.offset == np.inf:
        raise GrabsegError(NO_LABELLING)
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
