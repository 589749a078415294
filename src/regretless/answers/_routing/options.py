"""Options to route among: ways to spend on solving and verifying, and a prompt."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from regretless._core.errors import InputError, naming, number, whole
from regretless._core.run import Seed, seeded
from regretless._io.labels import key
from regretless._io.records import field
from regretless._io.source import PathName
from regretless._numerics.arrays import Floats
from regretless.answers._routing.features import hashed
from regretless.answers._tasks import located

_DRAWS = 200
_STRATEGY = "First name the most promising strategy for this problem, after the word Strategy:."
_FOLLOW = "Then follow it step by step, and end with a line that starts with Answer:."


def best_of(correct: Floats, scores: Floats, size: int) -> Floats:
    """Return the chance that the best scored of so many solutions, drawn without repeats, is right.

    `scores` has a row for each draw of the verdicts.

    >>> best_of(np.array([1.0, 0, 1, 0, 0]), np.array([[5.0, 4, 3, 2, 1]]), 2).round(9).tolist()
    [0.6]
    """
    from scipy.special import comb

    # The best is among equals if the draw holds one of them and none that is better.
    lower, equal = scores[..., None] > scores[:, None], scores[..., None] == scores[:, None]
    below, tied = lower.sum(axis=2), equal.sum(axis=2)
    chances = (comb(below + tied, size) - comb(below, size)) / comb(len(correct), size) / tied
    return np.asarray(chances @ correct)


def verifier_options(
    tasks: Iterable[Mapping[str, Any]] | PathName,
    *,
    solutions: Sequence[int] = (1, 2, 4, 8),
    verifications: Sequence[int] = (0, 1, 2, 4),
    verifier_cost: float = 1.0,
    rng: Seed = 0,
) -> Any:
    """Score each way to spend on solutions and on verifying them (after Singhi et al. 2025).

    It returns a Polars DataFrame for `route`. S solutions with V verifications each cost
    `S * (1 + verifier_cost * V)`. The one with the highest mean verdict wins, or with V = 0 a vote.

    Parameters
    ----------
    tasks
        Records, or a JSON Lines file of them, with `answers`, `gold`, and for each answer a list of
        `verdicts` from 0 to 1. An unreadable verdict is None, and counts as 0. Any `group` or
        `text` is passed on.

    Examples
    --------
    >>> task = {"answers": ["4", "5"], "gold": "4", "verdicts": [[1], [0]]}
    >>> verifier_options([task], solutions=[2], verifications=[0, 1])["score"].to_list()
    [0.5, 1.0]
    """
    import polars as pl

    sizes = [whole("solutions", own, 1) for own in np.atleast_1d(solutions).tolist()]
    checks = [whole("verifications", own) for own in np.atleast_1d(verifications).tolist()]
    price, generator, rows = number("verifier_cost", verifier_cost, 0), seeded(rng), []
    for place, (where, task) in enumerate(located(tasks, "Task")):
        with naming(where):
            votes, correct, verdicts = _read(task, max(sizes, default=1), max(checks, default=0))
        known = {
            name: str(own) for name in ("group", "text") if (own := field(task, name)) is not None
        }
        drawn = generator.permuted(np.tile(np.arange(len(votes)), (_DRAWS, 1)), axis=1)
        verdicts = generator.permuted(np.tile(verdicts, (_DRAWS // 10, 1, 1)), axis=2)
        for size, count in product(sizes, checks):
            if count or size == 1:
                score = best_of(correct, verdicts[..., :count].sum(axis=2), size)
            else:
                own = votes[drawn[:, :size]]
                support = (own[..., None] == own[:, None]).sum(axis=2) * (own >= 0)
                leading = support == support.max(axis=1, keepdims=True)
                score = (leading * correct[drawn[:, :size]]).sum(axis=1) / leading.sum(axis=1)
            cells = {
                "option": f"solve {size}, verify {count}",
                "score": score.mean(),
                "cost": size * (1 + price * count),
            }
            rows.append({"request": place, **known, **cells})
    return pl.DataFrame(rows, infer_schema_length=None)


def _read(task: Any, solutions: int, checks: int) -> tuple[Any, Floats, Floats]:
    names = "answers", "gold", "verdicts"
    answers, gold, lists = (
        field(task, name) if isinstance(task, Mapping) else None for name in names
    )
    if gold is None or not (isinstance(answers, list) and isinstance(lists, list)):
        raise InputError("give the lists answers and verdicts, and the right answer as gold.")
    lengths = {len(own) if isinstance(own, list) else -1 for own in lists}
    if not len(lists) == len(answers) >= solutions or len(lengths) > 1 or min(lengths) < checks:
        raise InputError(
            f"give {solutions} answers or more, each with as many verdicts: {checks} or more."
        )
    verdicts = [
        [
            number("A verdict", int(v) if isinstance(v, bool) else 0 if v is None else v, 0, 1)
            for v in own
        ]
        for own in lists
    ]
    texts = ["" if own is None else key(str(own)) for own in answers]
    votes = np.array([texts.index(own) if own else -1 for own in texts])
    return votes, np.array([own == key(str(gold)) for own in texts], float), np.array(verdicts)


def strategic_prompt(
    question: str,
    *,
    strategy: str | None = None,
    examples: Iterable[Mapping[str, str]] = (),
    shots: int = 2,
) -> str:
    """Ask for a strategy first, and then for an answer that follows it (after Wang et al. 2024).

    Parameters
    ----------
    examples, strategy, shots
        Worked examples, each with `question`, `strategy` and `answer`. Those whose strategy shares
        the most words with `strategy`, such as a first reply, are shown. By default that is the
        question.

    Examples
    --------
    >>> print(strategic_prompt("What is 1 + 2 + ... + 100?").splitlines()[-1])
    Problem: What is 1 + 2 + ... + 100?
    """
    known = list(examples)
    if not all(
        isinstance(own, Mapping) and {"question", "strategy", "answer"} <= set(own) for own in known
    ):
        raise InputError("Each example needs a question, a strategy and an answer.")
    vectors = hashed([strategy or question, *(str(own["strategy"]) for own in known)])[:, :-1]
    nearest = np.argsort(-vectors[1:] @ vectors[0], kind="stable")[: whole("shots", shots)]
    shown = (
        "Problem: {question}\nStrategy: {strategy}\nAnswer: {answer}".format_map(known[at])
        for at in nearest
    )
    return "\n\n".join([f"{_STRATEGY} {_FOLLOW}", *shown, f"Problem: {question}"])
