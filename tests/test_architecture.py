import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [["mrf"], ["pyramid"], ["segment", "composite"], ["io"], ["batch"], ["editor"], ["cli"]]
RANK = {part: rank for rank, parts in enumerate(LAYERS) for part in parts}


def test_imports_point_down():
    for path in (ROOT / "grabseg").rglob("*.py"):
        own = path.relative_to(ROOT / "grabseg").parts[0].removesuffix(".py")
        used = set(re.findall(r"(?:from|import) grabseg(?:\.| import )(\w+)", path.read_text()))
        if own != "__init__":
            upward = {part for part in used - {own} if RANK.get(part, -2) >= RANK.get(own, -1)}
            assert not upward, path


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["cut", ROOT / "sample_images/coffee.jpg"], "torch"),
        (["montage", *sorted((ROOT / "sample_images/stars").iterdir())], "sklearn"),
        (["solve", "coin.uai"], "sklearn"),
    ],
)
def test_commands_import_only_what_they_need(arguments, unwanted, tmp_path):
    (tmp_path / "coin.uai").write_text("MARKOV 1 2 1 1 0 2 0.3 0.7")
    script = (
        "import sys; from grabseg.cli.main import grabseg\n"
        "assert not grabseg(sys.argv[1:], standalone_mode=False)\n"
        f"assert {unwanted!r} not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, check=True)
