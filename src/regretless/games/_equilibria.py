"""The answer to `all_nash`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, overload

from regretless._core.result import Row
from regretless.games._equilibrium import Equilibrium


@dataclass(frozen=True, eq=False, repr=False)
class Equilibria:
    """The extreme equilibria of a two-player game. It can be indexed and iterated like a tuple.

    Attributes
    ----------
    players, actions
        The game's labels.
    equilibria
        Each has its fractions in `exact`. They are ordered by component, and then by the
        players' supports, smaller ones first.
    components
        Indices into `equilibria`, one tuple for each connected set of equilibria. A tuple with
        one index is an isolated equilibrium; a longer one holds the corners of a continuum.
    complete
        Whether these are all. If not, equilibria that are missing may join components together.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    equilibria: tuple[Equilibrium, ...]
    components: tuple[tuple[int, ...], ...]
    complete: bool

    def __len__(self) -> int:
        return len(self.equilibria)

    def __iter__(self) -> Iterator[Equilibrium]:
        return iter(self.equilibria)

    @overload
    def __getitem__(self, index: int) -> Equilibrium: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Equilibrium, ...]: ...
    def __getitem__(self, index: int | slice) -> Equilibrium | tuple[Equilibrium, ...]:
        return self.equilibria[index]

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibria as JSON-ready data."""
        return {
            "players": list(self.players),
            "actions": [list(labels) for labels in self.actions],
            "equilibria": [equilibrium.to_dict() for equilibrium in self.equilibria],
            "components": [list(component) for component in self.components],
            "complete": self.complete,
        }

    def _rows(self) -> Iterator[Row]:
        yield ("equilibrium", "component", "player", "action", "probability", "exact")
        for number, component in enumerate(self.components, start=1):
            for index in component:
                for row in islice(self.equilibria[index]._rows(), 1, None):
                    yield (index + 1, number, *row)

    def __repr__(self) -> str:
        count = len(self.components)
        components = f"{count} component{'s' * (count != 1)}"
        state = "complete" if self.complete else "incomplete"
        return f"Equilibria({len(self)} extreme, in {components}, {state})"
