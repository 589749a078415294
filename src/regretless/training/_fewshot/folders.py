"""From folders of images to labelled embeddings."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np
from torch import Tensor

from regretless._core.errors import InputError
from regretless._io.labels import Names
from regretless._numerics.arrays import Floats
from regretless.training._fewshot.backbone import Backbone
from regretless.training._fewshot.examples import Examples
from regretless.training._fewshot.images import list_images, read_image

_BATCH = 16


def embed_folders(
    folders: Sequence[str], backbone: str, device: str, tick: Callable[[], None]
) -> tuple[list[Examples], list[str]]:
    """Return each folder's examples, with classes spelled as in the first, and what was skipped."""
    listings = [list_images(folder) for folder in folders]
    notes = [note for _, remarks in listings for note in remarks]
    classes = sorted({label for label, _ in listings[0][0]})
    spellings, store = Names(classes), _Store(Backbone(backbone, device))
    found = []
    for folder, (files, _) in zip(folders, listings, strict=True):
        keys, labels = [], []
        for label, path in files:
            tick()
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
