"""From folders of images, a subfolder for each class, to labelled embeddings."""

import os
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from hashlib import sha256
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._core.run import Run
from regretless._io.labels import Names
from regretless._io.pretrained import explained, load
from regretless._numerics.arrays import Floats
from regretless.training._fewshot.methods import usable_device
from regretless.training._fewshot.model import Examples

# Pillow knows more, but hands some of them, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "PPM", "JPEG2000")
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")

_ADVICE = "Name a vision model for transformers, such as facebook/dinov2-small, or its folder."

_BATCH = 16


def list_images(folder: str) -> tuple[list[tuple[str, Path]], list[str]]:
    """Return each file with its class, at any depth under the class's folder, and remarks."""
    layout = "Put the images of each class in a subfolder of their own, as in real/cat/1.jpg."
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. {layout}")
    files: list[tuple[str, Path]] = []
    notes = []
    try:
        for entry in _entries(Path(folder)):
            if not entry.is_dir():
                notes.append(f"{entry} was left out: it is in no class's folder.")
            elif found := list(_files(entry, set())):
                files += [(unicodedata.normalize("NFC", entry.name), path) for path in found]
            else:
                notes.append(f"{entry} is empty.")
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    if not files:
        raise InputError(f"{folder} has no subfolder with images. {layout}")
    return files, notes


def read_image(path: Path) -> Image.Image:
    """Return an image as a viewer shows it: upright, in RGB, and on white where transparent."""
    if not path.is_file():
        raise InputError("it is a broken link, or not an ordinary file")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as stored:
            image = _eight_bits(ImageOps.exif_transpose(stored))
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            return image.convert("RGB")
    except UnidentifiedImageError:
        raise InputError("it is not an image in a known format, such as JPEG or PNG") from None
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise InputError(str(error).rstrip(".")) from None


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which would turn a 16-bit scan white."""
    if not image.mode.startswith(("I", "F")):
        return image
    top, values = 1 if image.mode == "F" else 65535, np.asarray(image, dtype=np.float32)
    if not ((values >= 0) & (values <= top)).all():
        raise ValueError(f"its values are not all from 0 to {top}, so their scale is unknown")
    return Image.fromarray(np.rint(values * (255 / top)).astype(np.uint8))


def _entries(folder: Path) -> list[Path]:
    return sorted(
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".") and entry.name.lower() not in _LITTER
    )


def _files(folder: Path, visited: set[str]) -> Iterator[Path]:
    visited.add(os.path.realpath(folder))
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry
        elif os.path.realpath(entry) not in visited:
            yield from _files(entry, visited)


class Backbone:
    """A frozen model, from a folder or the Hugging Face Hub. No code or pickle of its own runs."""

    def __init__(self, name: str, device: str) -> None:
        self._name, self._device = name, usable_device(device)
        with self._explained():
            self._model, self._processor, self._pools = load(name, "AutoImageProcessor")
            self._model.to(self._device)

    def prepare(self, image: Image.Image) -> torch.Tensor:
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

    def _explained(self) -> AbstractContextManager[None]:
        return explained(f"The backbone {self._name}", _ADVICE)


def embed_folders(
    folders: Sequence[str], backbone: str, device: str, run: Run
) -> tuple[list[Examples], list[str]]:
    """Return each folder's examples, with classes spelled as in the first, and what was skipped."""
    listings = [list_images(folder) for folder in folders]
    notes = [note for _, remarks in listings for note in remarks]
    classes = sorted({label for label, _ in listings[0][0]})
    spellings, store = Names(classes), _Store(Backbone(backbone, device))
    found, run.total = [], sum(len(files) for files, _ in listings)
    for folder, (files, _) in zip(folders, listings, strict=True):
        keys, labels = [], []
        for label, path in files:
            checkpoint()
            run.done += 1
            if (key := store.add(path, notes)) is not None:
                position = spellings.find(label)
                keys.append(key)
                labels.append(label if position is None else classes[position])
        if not keys:
            raise InputError(f"{folder} has no image that can be read. {notes[-1]}")
        found.append(Examples(store.rows(keys), np.array(labels)))
    return found, notes


class _Store:
    """Embeds each distinct image once, so that copies get equal rows whatever their batch."""

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone
        self._done: dict[bytes, Floats] = {}
        self._waiting: dict[bytes, Tensor] = {}

    def add(self, path: Path, notes: list[str]) -> bytes | None:
        try:
            image = read_image(path)
        except InputError as error:
            notes.append(f"{path} was left out: {error}.")
            return None
        pixels = self._backbone.prepare(image)
        key = sha256(pixels.numpy().tobytes()).digest()
        if key not in self._done:
            self._waiting[key] = pixels
        if len(self._waiting) == _BATCH:
            self._flush()
        return key

    def rows(self, keys: Sequence[bytes]) -> Floats:
        self._flush()
        return np.stack([self._done[key] for key in keys])

    def _flush(self) -> None:
        rows = self._backbone.embed(list(self._waiting.values()))
        self._done.update(zip(self._waiting, rows, strict=True))
        self._waiting.clear()
