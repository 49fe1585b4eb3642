"""Every `sh` and `python` block of the manual runs, and every link in it leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from grabseg.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXTRAS = {"sam.md": "transformers"}
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    if page.name in EXTRAS and not find_spec(EXTRAS[page.name]):
        pytest.skip(f"{EXTRAS[page.name]} is not installed")
    shutil.copytree(ROOT / "sample_images", tmp_path / "sample_images")
    run(sys.executable, "-c", "\n".join(blocks(page, "python")), cwd=tmp_path)
    run("bash", "-euo", "pipefail", "-c", "\n".join(blocks(page, "sh")), cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_imports_nothing_heavy(command):
    script = (
        "import sys; from grabseg.cli.main import grabseg\n"
        f"grabseg([{command!r}, '--help'], standalone_mode=False)\n"
        "assert not {'numpy', 'cv2', 'flask'} & set(sys.modules)"
    )
    assert f"grabseg {command} " in run(sys.executable, "-c", script).split("Example")[1]
