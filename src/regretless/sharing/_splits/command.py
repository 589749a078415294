"""`regretless share`."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from regretless import sharing
from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._io import answers
from regretless._io.flags import (
    QUESTION,
    Amount,
    File,
    Job,
    Jobs,
    MethodName,
    Reading,
    Scheduler,
    given,
    require_amounts,
)
from regretless._io.labels import counted
from regretless._io.source import name_of
from regretless.sharing._coalitions.rows import MAX_PLAYERS, MOST_PLAYERS, read_rows
from regretless.sharing._splits.tables import read_players

VERIFY = """Audit anyone's split. A rounded one passes if the right one rounds to it.

The answer is what share wrote, or a table of player,share. It is judged by its own rule unless
--rule names another. With --tol, nothing is allowed for rounding. Examples:

    regretless verify taxi.csv split.csv --cost
    regretless verify taxi.csv split.csv --cost --rule core
"""

RuleName = Literal["nucleolus", "shapley", "least-core", "prenucleolus", "banzhaf", "core"]
_Sampled = Parameter(group=Group("With --rule shapley --method sampling", sort_key=2.5))


@Parameter(name="*", group=QUESTION)
@dataclass(frozen=True, kw_only=True)
class Values:
    """What the values are.

    Parameters
    ----------
    cost
        The values are costs, and the shares payments.
    missing
        Count coalitions that are not listed as 0.
    max_players
        Raise the limit on the number of players, from 25 up to 30.
    """

    cost: bool = False
    missing: Literal["zero"] | None = None
    max_players: int = MAX_PLAYERS


@Parameter(name="*", group=Group("Games with a row per player", sort_key=1.5))
@dataclass(frozen=True, kw_only=True)
class Structure:
    """Games that need no list of coalitions.

    Parameters
    ----------
    quota
        The table is player,weight, and a vote passes with at least this weight.
    estate
        The table is player,claim, and this is all there is to pay the claims.
    airport
        The table is player,cost or player,cost,count, and a group pays its highest cost.
    keep_all
        Take a row that may be a total as a player.
    """

    quota: float | None = None
    estate: float | None = None
    airport: bool = False
    keep_all: bool = False

    def game(self, path: str, reading: Reading) -> Any:
        """Read the game, or return None if no flag asks for one."""
        asked = [self.quota is not None, self.estate is not None, self.airport]
        if not any(asked):
            return None
        if sum(asked) > 1:
            raise InputError("Give only one of --quota, --estate and --airport.")
        require_amounts(quota=self.quota, estate=self.estate)
        noun = ("weight", "claim", "cost")[asked.index(True)]
        amounts, counts, notes = read_players(path, noun, keep_all=self.keep_all, **given(reading))
        if self.quota is not None:
            game: Any = sharing.WeightedVoting(amounts, quota=self.quota)
        elif self.estate is not None:
            game = sharing.Bankruptcy(amounts, estate=self.estate)
        else:
            game = sharing.Airport(amounts, counts=counts)
        game._notes = (*notes, *game._notes) or (f"Read {counted(len(amounts), 'player')}.",)
        return game


@Parameter(name="*", group=Group("Noisy samples", sort_key=1.5))
@dataclass(frozen=True, kw_only=True)
class Noisy:
    """How to treat repeated rows.

    Parameters
    ----------
    noisy
        The rows are samples, many per coalition. Find a split that is stable in expectation.
    reward_range
        LO HI: the least and the most that any sample could be. Needed with --noisy.
    total
        The exact value of everyone together. By default it comes from the file.
    """

    noisy: bool = False
    reward_range: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True)] = None
    total: float | None = None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How to sample.

    Parameters
    ----------
    marginal_range
        LO HI: the least and the most that a player can add. Only a table of coalitions needs it.
    max_calls
        The most coalitions to evaluate. By default a million.
    seed
        Fixes the random orders.
    """

    marginal_range: Annotated[
        tuple[float, float] | None, _Sampled, Parameter(allow_leading_hyphen=True)
    ] = None
    max_calls: Annotated[int | None, _Sampled] = None
    seed: Annotated[int, _Sampled] = 0
    jobs: Annotated[Jobs, _Sampled] = 1
    scheduler: Annotated[Scheduler, _Sampled] = None

    def refuse(self) -> None:
        """Refuse these flags where nothing is sampled. A seed does no harm there."""
        for field in fields(self):
            if field.name != "seed" and getattr(self, field.name) != field.default:
                raise InputError(
                    f"--{field.name.replace('_', '-')} is for sampled Shapley values. "
                    "Add --rule shapley --method sampling, or leave it out."
                )


def command(
    file: File,
    /,
    *,
    rule: Annotated[RuleName | None, Parameter(group=QUESTION)] = None,
    values: Values = Values(),
    structure: Structure = Structure(),
    noisy: Noisy = Noisy(),
    tol: Amount = None,
    confidence: Amount = None,
    method: MethodName = "auto",
    sampling: Sampling = Sampling(),
    reading: Reading = Reading(),
) -> Job:
    """Split a cost or a gain so that no group has reason to object.

    The file says what each group would gain, or pay, on its own:

        coalition,value
        Ann,60
        Bob,80
        Ann+Bob,100

    Examples:

        regretless share taxi.csv --cost
        regretless share venture.xlsx --rule shapley --report shares.html
        regretless share parties.csv --quota 51 --rule banzhaf
        regretless share owners.csv --quota 50.01 --rule shapley --method sampling --jobs 4

    Parameters
    ----------
    file
        CSV, Excel or Parquet, or - for standard input.
    rule
        The default, nucleolus, makes the largest complaint as small as it can be.
        For verify, core asks only that no group gains by leaving.
    tol
        The largest acceptable bound, in the file's units.
    confidence
        With --noisy or --method sampling, the chance that the guarantee holds. By default 0.95.
    """
    terms: dict[str, Any] = {"tol": tol} | (
        {} if confidence is None else {"confidence": confidence}
    )
    if noisy.noisy:
        if rule not in (None, "core") or values.missing or structure != Structure():
            raise InputError("--noisy is about any stable split of samples, so it takes no rule.")
        sampling.refuse()
        return _noisy_job(file, values, noisy, reading, method, terms)
    if stray := [name for name in given(noisy) if name != "noisy"]:
        flag = stray[0].replace("_", "-")
        raise InputError(f"--{flag} is for noisy samples. Add --noisy, or leave it out.")
    if confidence is not None and method != "sampling":
        raise InputError(
            "--confidence is for samples. Add --noisy, or --rule shapley --method sampling."
        )
    game, question = _game(file, values, structure, reading), rule and rule.replace("-", "_")

    def ask(**run: Any) -> Result[Any]:
        if rule == "core":
            raise InputError("--rule core is for verify. The nucleolus is stable if any split is.")
        if (rule, method) != ("shapley", "sampling"):
            sampling.refuse()
            solve: Callable[..., Result[Any]] = getattr(sharing, question or "nucleolus")
            return solve(game, method=method, tol=tol, **run)
        from regretless._io.workers import workers

        run |= {"marginal_range": sampling.marginal_range, "max_calls": sampling.max_calls}
        with workers(sampling.jobs, sampling.scheduler) as pool:
            run |= {"rng": sampling.seed, "executor": pool}
            return sharing.shapley(game, method=method, **terms, **run)

    check = partial(sharing.check, game, question=question, tol=tol, decimal=reading.decimal)
    return Job(ask, check, game._notes)


def _game(path: str, values: Values, structure: Structure, reading: Reading) -> Any:
    """Read the game, of whichever kind the flags say. Its one note names the file."""
    if (game := structure.game(path, reading)) is None:
        game = sharing.read(path, **vars(values), **given(reading))
        kind, who = "costs" if game.cost else "gains", counted(len(game.players), "player")
        game._notes = (f"Read the {kind} of the groups of {who}.", *game._notes)
    elif values.missing or (values.cost and not game.cost):
        raise InputError("--cost and --missing apply only to a table of coalitions.")
    game._notes = (" ".join([f"{name_of(path)}:", *game._notes]),)
    return game


def _noisy_job(
    path: str, values: Values, noisy: Noisy, reading: Reading, method: str, terms: dict[str, Any]
) -> Job:
    if noisy.reward_range is None:
        raise InputError(
            "--noisy needs --reward-range LO HI, the least and the most that any sample could "
            "be. A range taken from the file would miss rare values and void the guarantee."
        )
    most = whole("--max-players", values.max_players, 1, MOST_PLAYERS)
    rows = read_rows(path, max_players=most, **given(reading))
    terms |= {"reward_range": noisy.reward_range, "total": noisy.total, "cost": values.cost}
    return Job(
        partial(sharing.expected_core, rows, method=method, max_players=most, **terms),
        partial(answers.audit, "expected_core", rows, decimal=reading.decimal, **terms),
        rows.notes,
    )
