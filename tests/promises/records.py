"""Each record, what it should say today, and what of it is lost."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from promises import RECORDED, flags, keys, names, routes


def _missing(recorded, current):
    return sorted(set(recorded.splitlines()) - set(current.splitlines()))


@dataclass(frozen=True)
class Record:
    name: str
    current: Callable[[], str]
    lost: Callable[[str, str], list[str]] = _missing

    @property
    def path(self):
        return RECORDED / f"{self.name}.txt"

    def recorded(self):
        return self.path.read_text("utf-8") if self.path.exists() else ""


def _text(lines):
    return "".join(f"{line}\n" for line in dict.fromkeys(lines()))


RECORDS = [
    *(Record(module, partial(names.outline, module), names.breaks) for module in names.MODULES),
    Record("command_line", partial(_text, flags.lines)),
    Record("keys", partial(_text, keys.lines)),
    Record("routes", partial(_text, routes.lines)),
]
