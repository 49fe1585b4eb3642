"""What happens without the extra or without the weights."""

import json
import logging
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from grabseg import GrabsegError
from grabseg.choices import SAM_MODEL
from grabseg.segment import sam_model

needs_extra = pytest.mark.skipif(not find_spec("transformers"), reason="needs grabseg[sam]")


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_the_default_prior_imports_no_torch_and_sam_says_what_to_install():
    run = python(
        "import sys, grabseg, numpy\n"
        "photo = numpy.zeros((40, 40), 'uint8'); photo[15:25, 15:25] = 200\n"
        "print(grabseg.cut(photo, (10, 10, 20, 20)).mask[20, 20], 'torch' in sys.modules)\n"
        "import grabseg.segment.sam_prior; sys.modules['transformers'] = None\n"
        "try: grabseg.cut(photo, (10, 10, 20, 20), prior='sam')\n"
        "except grabseg.GrabsegError as error: print(error)"
    )
    assert run.stdout.splitlines() == [
        "True False",
        "--prior sam needs more packages: pip install 'grabseg[sam]'",
    ], run.stderr


@needs_extra
def test_offline_without_weights_the_download_is_announced_and_one_line_says_what_to_do(tmp_path):
    run = python(
        "import logging, grabseg; logging.basicConfig(level='INFO')\n"
        "from grabseg.segment.sam_model import fetch\n"
        f"try: fetch('{SAM_MODEL}')\n"
        "except grabseg.GrabsegError as error: print(error)",
        HF_HUB_CACHE=str(tmp_path),
        HF_HUB_OFFLINE="1",
    )
    assert f"downloading {SAM_MODEL}" in run.stderr
    (line,) = run.stdout.splitlines()
    assert line.startswith(f"cannot download {SAM_MODEL}") and "--model" in line


@needs_extra
def test_once_downloaded_the_hub_is_not_asked_again(monkeypatch, caplog):
    folder = sam_model.fetch(SAM_MODEL)
    caplog.clear()
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("used the network"))
    with caplog.at_level(logging.INFO):
        assert sam_model.fetch(SAM_MODEL) == folder == sam_model.fetch(str(folder))
    assert not caplog.records


@needs_extra
def test_folders_without_a_whole_sam_are_refused(tmp_path):
    from safetensors.torch import load_file, save_file

    def refusal(name):
        with pytest.raises(GrabsegError) as error:
            sam_model.load(str(name))
        assert "\n" not in str(error.value) and str(name) in str(error.value)
        return str(error.value)

    real, weights = sam_model.fetch(SAM_MODEL), tmp_path / "model.safetensors"
    assert "no model or folder" in refusal(tmp_path / "absent")
    assert "holds no model" in refusal(tmp_path)
    weights.write_bytes(b"truncated")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    assert "another kind of model" in refusal(tmp_path)
    (tmp_path / "config.json").write_text((real / "config.json").read_text())
    assert "cannot load" in refusal(tmp_path)
    save_file(dict(list(load_file(real / "model.safetensors").items())[:3]), weights)
    assert "weights are missing" in refusal(tmp_path)
