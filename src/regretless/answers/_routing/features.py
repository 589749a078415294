"""Requests as vectors: their group, their numbers, and their text's words or meaning."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from typing import Any
from zlib import crc32

import numpy as np

from regretless._core.clock import checkpoint, wait_for
from regretless._core.errors import require_extra
from regretless._io.labels import Names
from regretless._io.pretrained import explained, load
from regretless._numerics.arrays import Floats, row_blocks
from regretless.answers._routing.reading import Requests

SMALL_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_BUCKETS, _MOST_BENT, _MOST_TOKENS = 512, 20, 256
_WORD = re.compile(r"[\u3040-\u9fff]|\d+|[^\W\d]+|[^\w\s]")
_ADVICE = f"Name a sentence-embedding model, such as {SMALL_EMBEDDER}, or its folder."


@dataclass(frozen=True)
class Encoder:
    """`knots` has a column for each number: its least value, its quartiles and its largest.

    `text` is "" if that is not used, "words" for hashed words, or else a model's name.
    """

    groups: list[str]
    features: list[str]
    knots: Floats
    text: str

    @classmethod
    def fitted(cls, requests: Requests, features: Sequence[str], embedder: str | None) -> "Encoder":
        """This looks at no score or cost."""
        shares = np.linspace(0, 1, 5 if len(features) <= _MOST_BENT else 2)
        knots = np.quantile(requests.numbers, shares, axis=0) if features else np.empty((2, 0))
        text = (embedder or "words") if requests.texts else ""
        return cls(sorted(set(requests.groups)), list(features), knots, text)

    def __call__(self, requests: Requests) -> Floats:
        """A number gives a ramp between each two knots, so that its effect can bend."""
        count, finder = len(requests.numbers), Names(self.groups)
        places = {name: finder.find(name) for name in set(requests.groups)}
        groups = np.zeros((count, len(self.groups)))
        for row, name in enumerate(requests.groups):
            if (place := places[name]) is not None:
                groups[row, place] = 1
        low, high = self.knots[:-1], self.knots[1:]
        ramps = (requests.numbers[:, None, : len(self.features)].clip(low, high) - low) / np.where(
            high > low, high - low, 1
        )
        parts = [groups, ramps.reshape(count, -1)]
        if self.text:
            parts.append(
                hashed(requests.texts)
                if self.text == "words"
                else embedded(self.text, requests.texts)
            )
        return np.hstack(parts)


@lru_cache(1 << 16)
def _bucket(word: str) -> int:
    return crc32(word.encode(errors="replace")) % _BUCKETS


def hashed(texts: Sequence[str]) -> Floats:
    """Return unit vectors of the words that occur, and the log of their number."""
    found = np.zeros((len(texts), _BUCKETS + 1))
    for row, text in zip(found, texts, strict=True):
        checkpoint()
        words = _WORD.findall(text.casefold())
        buckets = list(set(map(_bucket, words)))
        row[buckets], row[-1] = max(len(buckets), 1) ** -0.5, np.log1p(len(words))
    return found


@cache
def _model(name: str) -> tuple[Any, Any]:
    require_extra("training", "torch", "transformers")
    with explained(f"The embedder {name}", _ADVICE):
        model, tokenizer, _ = wait_for(lambda: load(name, "AutoTokenizer"))
    return model, tokenizer


def embedded(name: str, texts: Sequence[str]) -> Floats:
    """Return the unit mean vector of each text's first tokens, and the log of its length."""
    (model, tokenizer), torch = _model(name), import_module("torch")
    order, found = np.argsort(list(map(len, texts)), kind="stable"), []
    for rows in row_blocks(len(texts), 1, 32):
        checkpoint()
        with explained(f"The embedder {name}", _ADVICE), torch.inference_mode():
            batch = [texts[at].encode(errors="replace").decode() for at in order[rows]]
            tokens = tokenizer(
                batch, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
            )
            total = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
        found.append(torch.nn.functional.normalize(total.double()).numpy())
    lengths = np.log1p([len(_WORD.findall(text)) for text in texts])
    return np.column_stack([np.vstack(found)[np.argsort(order)], lengths])
