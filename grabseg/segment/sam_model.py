"""Finding and loading SAM 2: from a folder, the local cache or, once, the Hugging Face hub."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from grabseg.errors import GrabsegError

if TYPE_CHECKING:
    from grabseg.segment.sam_network import Network

log = logging.getLogger(__name__)

_FILES = ["config.json", "model.safetensors"]
"""All that is downloaded. Neither can hold code."""

_ADVICE = f"--model takes a SAM 2 model's name, or a folder with its {' and '.join(_FILES)}"


def fetch(name: str) -> Path:
    """The folder that holds a model, downloaded if need be. This imports no torch."""
    if not all(map(find_spec, ["huggingface_hub", "torch", "transformers"])):
        raise GrabsegError("--prior sam needs more packages: pip install 'grabseg[sam]'")
    folder = Path(name) if Path(name).exists() else _from_hub(name)
    if not _is_complete(folder):
        raise GrabsegError(f"{name} holds no model; {_ADVICE}")
    return folder


def _is_complete(folder: Path) -> bool:
    return all((folder / file).is_file() for file in _FILES)


def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

    try:
        with suppress(FileNotFoundError):
            cached = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
            if _is_complete(cached):
                return cached
        log.info("downloading %s from the Hugging Face hub; later runs work offline", name)
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise GrabsegError(f"there is no model or folder called {name}; {_ADVICE}") from error
    except Exception as error:  # The hub's transports raise errors of many kinds.
        raise GrabsegError(
            f"cannot download {name} ({_first_sentence(error)}); run this once with the internet "
            f"at hand, or give --model a folder with its {' and '.join(_FILES)}"
        ) from error


@lru_cache(maxsize=1)
def load(name: str) -> "Network":
    """The network of that name or in that folder, loaded once in a process."""
    folder = fetch(name)

    from transformers import Sam2Config, Sam2Model

    from grabseg.segment.sam_network import Network

    try:
        with _quiet_transformers():
            # Given another kind of model, transformers would fill SAM with random numbers.
            if Sam2Config.get_config_dict(folder)[0].get("model_type") not in (
                "sam2",
                "sam2_video",
            ):
                raise ValueError("it is another kind of model")
            model, report = Sam2Model.from_pretrained(folder, output_loading_info=True)
            if report["missing_keys"]:
                raise ValueError("some weights are missing")
    except Exception as error:  # So do the readers of the configuration and of the weights.
        raise GrabsegError(f"cannot load {folder} ({_first_sentence(error)}); {_ADVICE}") from error
    return Network(model)


def _first_sentence(error: Exception) -> str:
    return str(error).partition("\n")[0].partition(". ")[0].rstrip(".")


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Silence its progress bar, and its warning that the checkpoint also holds a video model."""
    from transformers import logging as output

    verbosity, had_bars = output.get_verbosity(), output.is_progress_bar_enabled()
    output.set_verbosity_error()
    output.disable_progress_bar()
    try:
        yield
    finally:
        output.set_verbosity(verbosity)
        if had_bars:
            output.enable_progress_bar()
