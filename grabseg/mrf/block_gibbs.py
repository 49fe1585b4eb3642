"""Block Gibbs sampling: draw whole trees at once, by forward filtering and backward sampling.

Hamze and de Freitas, "From Fields to Trees", 2004.
"""

from grabseg.errors import check_choice
from grabseg.mrf.chains import Chain, Sweep
from grabseg.mrf.forest import Forest, resample
from grabseg.mrf.model import Model


def sampler(model: Model, *, forests: str = "fixed") -> Sweep:
    """A sweep over one `fixed` partition into trees, or over a new `random` one each time."""
    check_choice("forests", forests, ("fixed", "random"))
    fixed = Forest.covering(model) if forests == "fixed" else None

    def sweep(chain: Chain, temperature: float) -> None:
        forest = fixed or Forest.covering(model, chain.rng)
        resample(model, forest, temperature, chain.rng, chain.labels)
        chain.energy = model.energy(chain.labels)

    return sweep
