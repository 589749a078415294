"""Public names whose modules load on first use."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from regretless._core.errors import require_extra

_EXTRAS = {"torch": "training"}


def on_first_use(
    namespace: dict[str, Any], homes: Mapping[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return `__getattr__` and `__dir__` for a package. `homes` lists each submodule's names."""
    package = namespace["__name__"]

    def find(name: str) -> object:
        home = next((home for home, names in homes.items() if name in names.split()), None)
        if home is None:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        try:
            namespace[name] = getattr(import_module(f"{package}.{home}"), name)
        except ModuleNotFoundError as error:
            if error.name in _EXTRAS:
                require_extra(_EXTRAS[error.name], error.name)
            raise
        return namespace[name]

    return find, lambda: sorted({*namespace, *namespace["__all__"]})
