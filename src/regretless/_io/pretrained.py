"""A model from a folder or the Hugging Face Hub. No code or pickle of its own ever runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from regretless._core.clock import OutOfTime
from regretless._core.errors import InputError

_LOCAL = {"trust_remote_code": False, "local_files_only": True}


def load(name: str, preparer: str) -> tuple[Any, Any, bool]:
    """Return the model, what prepares its input, and whether its pooling layer is trained."""
    transformers, torch = import_module("transformers"), import_module("torch")
    with _quiet(transformers.logging), torch.random.fork_rng(devices=[]):
        folder = _folder(name)
        _require_safetensors(folder)
        model, loading = transformers.AutoModel.from_pretrained(
            folder,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",  # A configuration could name a kernel to download.
            output_loading_info=True,
            **_LOCAL,
        )
        prepare = getattr(transformers, preparer).from_pretrained(folder, **_LOCAL)
    # Missing weights are drawn at random. A classifier's file often lacks just the pooler.
    missing = sorted(loading["missing_keys"])
    if lost := [key for key in missing if not key.startswith("pooler.")]:
        raise ValueError(f"its weights lack {lost[0]}")
    return model.eval(), prepare, not missing


@contextmanager
def explained(what: str, advice: str) -> Iterator[None]:
    """Turn any failure to load or run a model into one line."""
    try:
        yield
    except (MemoryError, OutOfTime):
        raise
    except Exception as error:  # The loaders' errors share no narrower base.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"{what} cannot be used: {reason}. {advice}") from None


def _folder(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    if Path(name).is_absolute() or name.startswith(".") or Path(name).exists():
        raise ValueError("there is no such folder")
    # Given the name, transformers would ask the Hub to convert a model that has only pickles.
    hub = import_module("huggingface_hub")
    return Path(hub.snapshot_download(name, allow_patterns=["*.json", "model*.safetensors"]))


def _require_safetensors(folder: Path) -> None:
    """Check every place that can name a file of weights."""
    config = json.loads((folder / "config.json").read_bytes())
    files = [path.name for path in folder.glob("model*.safetensors")]
    for index in folder.glob("*.safetensors.index.json"):
        files += json.loads(index.read_bytes())["weight_map"].values()
    if "transformers_weights" in config:
        files.append(config["transformers_weights"].removesuffix(".index.json"))
    if not files or not all(file.endswith(".safetensors") for file in files):
        raise ValueError("its weights are not in safetensors, and other formats can run code")
    if (
        "auto_map" in config
        and config.get("model_type") not in import_module("transformers").CONFIG_MAPPING
    ):
        raise ValueError("it needs code of its own, which is never run")


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
