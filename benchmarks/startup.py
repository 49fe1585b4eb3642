"""What a command costs before it does any work, and on its very first run."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import GRABSEG, Row, process

SAMPLES = Path(__file__).parents[1] / "sample_images"


def run(data: Path) -> Iterator[Row]:
    """Whole processes on small inputs: the best of five, or one with nothing compiled."""
    commands = {
        "cut": [SAMPLES / "coffee.jpg", "--box", "70,10,415,385"],
        "montage": sorted((SAMPLES / "passers-by").iterdir()),
        "solve": [data / "uai" / "Grids_12.uai", "--task", "mar"],
    }
    with TemporaryDirectory() as folder:

        def best(*command: object) -> str:
            return f"{min(process(*command, cwd=folder).seconds for _ in range(5)):.2f} s"

        yield Row("`grabseg --help`", best(GRABSEG, "--help"))
        mixtures = best(sys.executable, "-c", "import sklearn.mixture")
        for name, arguments in commands.items():
            peer = f"importing scikit-learn's mixtures {mixtures}" if name == "cut" else ""
            yield Row(f"A small `{name}`", best(GRABSEG, name, *arguments), peer)
        for name, arguments in commands.items():
            fresh = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, name))}
            first = process(GRABSEG, name, *arguments, cwd=folder, env=fresh)
            yield Row(f"The very first `{name}`, which compiles", f"{first.seconds:.1f} s")
