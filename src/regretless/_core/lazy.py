"""Public names whose modules load on first use."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from regretless._core.errors import InputError, require_extra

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

    def usable() -> list[str]:
        """`help` fetches every name that is listed, so leave out those that lack their extra."""
        if all(map(find_spec, _EXTRAS)):
            return sorted({*namespace, *namespace["__all__"]})
        for name in set(namespace["__all__"]) - set(namespace):
            with suppress(InputError):
                find(name)
        return sorted(namespace)

    return find, usable


def deferred(module: str, name: str) -> Callable[..., Any]:
    """Return a method's `run` that imports it when called, so that listing it needs no extra."""

    def run(*arguments: Any, **options: Any) -> Any:
        return getattr(import_module(module), name)(*arguments, **options)

    run.__module__, run.__name__ = module, name
    return run
