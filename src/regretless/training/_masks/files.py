"""Saved weights, masks and examples. No file is ever unpickled beyond plain tensors."""

import io
import os
import pickle
import re
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from regretless._core.errors import InputError, require_extra
from regretless._io.labels import listed, quoted
from regretless._io.source import PathName, reading_errors
from regretless._io.writing import draft_for, writing_errors
from regretless.training._masks.layers import Masks, binary

MAX_BYTES = 8 << 30
SUFFIXES = (".safetensors", ".pt", ".pth", ".npz")
_SAFE_TORCH = "2.10"  # CVE-2025-32434 and CVE-2026-24747 get past weights_only.
_WRAPPERS = ("state_dict", "model_state_dict", "model", "net", "masks")


def read_tensors(path: PathName, max_bytes: int = MAX_BYTES) -> dict[str, Tensor]:
    """Read safetensors, NumPy or PyTorch files, whatever they are called."""
    name = os.fspath(path)
    with reading_errors(name), Path(path).open("rb") as stream:
        head, size = stream.read(9), os.fstat(stream.fileno()).st_size
    try:
        content = _content(name, head, size, max_bytes)
    except (InputError, MemoryError):
        raise
    except pickle.UnpicklingError:
        raise InputError(
            f"{name} is damaged or holds more than tensors, and loading that could run code. "
            "Save only the tensors: torch.save(model.state_dict(), FILE)."
        ) from None
    except Exception as error:  # Each of the three readers has many ways to reject a file.
        raise InputError(f"{name} cannot be read: {error!s:.160}. Save it again.") from None
    while isinstance(content, Mapping) and (
        inner := [content[key] for key in _WRAPPERS if isinstance(content.get(key), Mapping)]
    ):
        content = inner[0]
    if isinstance(content, tuple | list):
        content = dict(enumerate(content))
    items = content.items() if isinstance(content, Mapping) else [("0", content)]
    found = {str(key): value.detach() for key, value in items if isinstance(value, Tensor)}
    if not found:
        raise InputError(f"{name} holds no tensors. Save a dictionary of them.")
    for prefix in "module.", "_orig_mod.":  # Added by DataParallel and torch.compile.
        if all(key.startswith(prefix) for key in found):
            found = {key.removeprefix(prefix): value for key, value in found.items()}
    return found


def _content(name: str, head: bytes, size: int, max_bytes: int) -> Any:
    members = []
    if head.startswith(b"PK"):
        with zipfile.ZipFile(name) as archive:
            members = archive.infolist()
        size = sum(member.file_size for member in members)
    if size > max_bytes:
        raise InputError(
            f"{name} holds {size:,} bytes, over the limit of {max_bytes:,}. Raise --max-bytes."
        )
    if head.startswith(b"\x93NUMPY"):
        return torch.from_numpy(np.load(name, allow_pickle=False))
    if members and all(member.filename.endswith(".npy") for member in members):
        with np.load(name, allow_pickle=False) as arrays:
            return {key: torch.from_numpy(arrays[key]) for key in arrays}
    if head[8:] == b"{":
        require_extra("training", "safetensors")
        from safetensors.torch import load_file

        tensors = load_file(name)  # The format keeps no order, so numbers in names must give it.
        return {key: tensors[key] for key in sorted(tensors, key=_naturally)}
    if not members and not head.startswith(b"\x80"):
        raise InputError(f"{name} is not a PyTorch, safetensors or NumPy file.")
    if any(member.filename.endswith("/constants.pkl") for member in members):
        raise pickle.UnpicklingError("TorchScript is code.")
    if torch.__version__ < _SAFE_TORCH:  # A TorchVersion compares by number.
        raise InputError(
            f"Before {_SAFE_TORCH}, PyTorch can be made to run code by a file such as {name}. "
            "Upgrade it, or use .safetensors or .npz."
        )
    with warnings.catch_warnings(action="ignore"), Path(name).open("rb") as stream:
        return torch.load(stream, map_location="cpu", weights_only=True)


def _naturally(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def read_masks(path: PathName, *, max_bytes: int = MAX_BYTES) -> Masks:
    """Read masks from a .pt, .safetensors or .npz file, without running any code from it.

    The file holds masks by name, or the `state_dict` of a pruned model: either with
    `weight_mask` buffers, or made permanent, in which case the zero weights are the pruned ones.
    """
    tensors, name = read_tensors(path, max_bytes), os.fspath(path)
    marked = {k.removesuffix("_mask"): v for k, v in tensors.items() if k.endswith("weight_mask")}
    grids = {key: value for key, value in tensors.items() if value.ndim >= 2}
    if marked or (grids and all(((v == 0) | (v == 1)).all() for v in grids.values())):
        return {k: binary(f"{name}: {quoted(k)}", v) for k, v in (marked or grids).items()}
    sparse = {k: v != 0 for k, v in grids.items() if k.endswith("weight") and (v == 0).any()}
    if not sparse:
        raise InputError(f"{name} holds neither masks nor pruned weights, only {listed(tensors)}.")
    return sparse


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    """Write the whole file or nothing, in the format that its suffix names."""
    plain = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
    content = io.BytesIO()
    if path.suffix.lower() == ".safetensors":
        require_extra("training", "safetensors")
        from safetensors.torch import save

        content.write(save(plain))
    elif path.suffix.lower() == ".npz":
        wide = {k: v.float() if v.dtype == torch.bfloat16 else v for k, v in plain.items()}
        # No allow_pickle: NumPy 2.1 would save it as one more array.
        arrays: dict[str, Any] = {k: v.numpy() for k, v in wide.items()}
        np.savez(content, **arrays)
    else:
        torch.save(plain, content)
    with writing_errors(path), draft_for(path) as (draft, target):
        draft.write_bytes(content.getbuffer())
        draft.replace(target)
