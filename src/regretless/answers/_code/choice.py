"""The answer to `best_program`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from regretless._core.result import Row


@dataclass(frozen=True, repr=False)
class ProgramChoice:
    """The program to use, and what each method would have chosen. Programs count from 0.

    Attributes
    ----------
    choice
        The program's index.
    n_passed, n_agreeing
        How many tests it passes, and how many programs have its row, itself included.
    ties
        Every program that shares the top score, the choice among them.
    scores
        Each program's score. It ranks the programs of one task and is no confidence.
    gap
        The lead in score over the best different row, or None if all rows are the same.
    choices
        The choice of each method, by name.
    scoring
        The `method`, `alpha` and `beta` that gave the scores.
    passes
        The matrix, if `pick code --run` built it.
    notes
        The programs and tests that `pick code --run` could not judge, each with the reason.
    """

    choice: int
    n_passed: int
    n_agreeing: int
    ties: tuple[int, ...]
    scores: tuple[float, ...]
    gap: float | None
    choices: Mapping[str, int]
    scoring: Mapping[str, str | float]
    passes: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        others = ", ".join(f"{name} {program}" for name, program in self.choices.items())
        return f"ProgramChoice(program {self.choice}; {others})"

    def to_dict(self) -> dict[str, Any]:
        """Return the choice as JSON-ready data."""
        return vars(self) | {
            "ties": list(self.ties),
            "scores": list(self.scores),
            "choices": dict(self.choices),
            "scoring": dict(self.scoring),
            "passes": self.passes and list(self.passes),
            "notes": list(self.notes),
        }

    def _rows(self) -> Iterator[Row]:
        yield "program", "score", "chosen_by"
        for program, score in enumerate(self.scores):
            yield program, score, " ".join(m for m, i in self.choices.items() if i == program)
