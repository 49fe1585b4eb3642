"""The verbs of inference, over one table of solvers."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from grabseg.errors import check_choice
from grabseg.mrf import expansion, graphcut, swap
from grabseg.mrf.model import Model
from grabseg.mrf.results import Decoding

DECODERS: dict[str, Callable[..., Decoding]] = {
    "graphcut": graphcut.decode,
    "swap": swap.decode,
    "expansion": expansion.decode,
}


def decode(
    model: Model,
    solver: str = "auto",
    *,
    init: ArrayLike | None = None,
    rng: Any = 0,
    **options: Any,
) -> Decoding:
    """Find a labelling of low energy. Every solver takes `init` and `rng`, if only to ignore it."""
    if solver == "auto":
        solver = "graphcut" if graphcut.is_attractive(model) else "expansion"
    check_choice("solver", solver, DECODERS)
    if "rng" in inspect.signature(DECODERS[solver]).parameters:
        options["rng"] = rng
    result = DECODERS[solver](model, init=init, **options)
    return replace(result, labels=result.labels.reshape(model.shape), solver=solver)
