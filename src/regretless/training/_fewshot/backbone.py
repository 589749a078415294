"""A frozen vision model that turns images into embeddings. No code or pickle of its own runs."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless.training._fewshot.head import usable_device

_ADVICE = "Name a vision model for transformers, such as facebook/dinov2-small, or its folder."
_LOCAL = {"trust_remote_code": False, "local_files_only": True}


class Backbone:
    """A model from a folder, or from the Hugging Face Hub by its name."""

    def __init__(self, name: str, device: str) -> None:
        self._name, self._device = name, usable_device(device)
        transformers = import_module("transformers")
        with self._explained(), _quiet(transformers.logging), torch.random.fork_rng(devices=[]):
            folder = _folder(name)
            _require_safetensors(folder)
            self._model, loading = transformers.AutoModel.from_pretrained(
                folder,
                use_safetensors=True,
                dtype=torch.float32,
                attn_implementation="eager",  # A configuration could name a kernel to download.
                output_loading_info=True,
                **_LOCAL,
            )
            self._processor = transformers.AutoImageProcessor.from_pretrained(folder, **_LOCAL)
            # Missing weights are drawn at random. A classifier's file often lacks just the pooler.
            missing = sorted(loading["missing_keys"])
            if lost := [key for key in missing if not key.startswith("pooler.")]:
                raise ValueError(f"its weights lack {lost[0]}")
            self._pools = not missing
            self._model.eval().to(self._device)

    def prepare(self, image: Image) -> torch.Tensor:
        """Resize and normalise an image as the model expects."""
        with self._explained():
            pixels: torch.Tensor = self._processor(image, return_tensors="pt")["pixel_values"][0]
        return pixels

    def embed(self, images: Sequence[torch.Tensor]) -> list[Floats]:
        """Return the pooled output for each prepared image, or else its first token."""
        if len({image.shape for image in images}) != 1:
            return [row for image in images for row in self.embed([image])]
        forward = getattr(self._model, "get_image_features", self._model)
        with self._explained(), torch.inference_mode():
            output = forward(pixel_values=torch.stack(list(images)).to(self._device))
            rows = output if torch.is_tensor(output) else output.get("pooler_output")
            if rows is None or not self._pools:
                hidden = output.last_hidden_state
                rows = hidden.mean(dim=(2, 3)) if hidden.ndim == 4 else hidden[:, 0]
            return list(rows.flatten(1).cpu().double().numpy())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # The loaders' errors share no narrower base.
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"The backbone {self._name} cannot be used: {reason}. {_ADVICE}"
            ) from None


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
