"""`regretless verify`."""

from collections.abc import Iterator

from regretless._cli import options
from regretless._cli.exits import Exit
from regretless._cli.options import Concept, File, Flag, Output, Reading, Tolerance
from regretless._cli.terminal import say
from regretless._core.certificate import Audit, format_bound
from regretless._core.errors import InputError
from regretless._core.result import SCHEMA, Row
from regretless.games._check import check_profiles
from regretless.games._formats import read_answer


def verify(
    game: File,
    answer: File,
    /,
    *,
    concept: Concept = "nash",
    all: Flag = False,
    exact: Flag = False,
    tol: Tolerance = None,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Audit an answer from anywhere: who could gain how much by which deviation.

    The answer is a file that `solve` wrote, Gambit's NE lines, a row of probabilities per
    player, or a table like this:

        player,action,probability
        Kicker,left,38.54%
        Kicker,right,61.46%
        Keeper,left,41.99%
        Keeper,right,58.01%

    A rounded answer passes if an equilibrium rounds to it. Exit code 1 means that it failed.

    Examples:

        regretless verify game.csv answer.csv
        regretless verify game.csv answer.json --tol 0.01
        regretless solve game.nfg --json | regretless verify game.nfg -

    Parameters
    ----------
    game
        The game, in any form that `solve` reads.
    answer
        The answer, or - for standard input.
    concept
        With pure, also require that nobody mixes.
    all
        Also require that the answer lists every extreme equilibrium.
    exact
        Require regret of exactly 0.
    tol
        Largest acceptable total regret, in payoff units, with no allowance for rounding. By
        default each player's regret may be 1e-9 of that player's payoff range.
    """
    options.require_amounts(tol=tol)
    if game == answer == "-":
        raise InputError("Only one of the game and the answer can come from standard input.")
    output.prepare(game, answer)
    problem = reading.game(game)
    answers = read_answer(answer, problem, decimal=reading.decimal)
    question = "pure_nash" if concept == "pure" else "all_nash" if all else "nash"
    audit = check_profiles(
        problem,
        [one.strategies for one in answers],
        question=question,
        tol=0.0 if exact else tol,
        decimals=max((one.decimals for one in answers if one.decimals is not None), default=None),
    )

    def show() -> None:
        options.introduce(game, problem)
        for finding in audit.findings:
            say(finding.message)
        if audit.findings:
            say()
        say(_conclusion(audit, len(answers)))

    data = {"schema": SCHEMA, "question": question, **audit.to_dict(), "read_as": problem._notes}
    output.deliver(lambda: data, lambda: _rows(audit), show)
    return Exit.ANSWERED if audit.passed else Exit.FOUND_WANTING


def _rows(audit: Audit) -> Iterator[Row]:
    yield ("who", "alternative", "gain", "message")
    for finding in audit.findings:
        gain = "" if finding.gain is None else finding.gain
        yield (finding.who or "", finding.alternative or "", gain, finding.message)


def _conclusion(audit: Audit, count: int) -> str:
    verdict, bound = "Passed" if audit.passed else "Failed", audit.certificate.bound
    if count == 0:
        return f"{verdict}: the answer lists none, and the game has {'none' if audit else 'some'}."
    if bound is None:
        return f"{verdict}: these are not probabilities, so there is no regret to bound."
    subject = "as written" if count == 1 else f"in each of the {count:,} listed profiles"
    gains = f"add up to at most {format_bound(bound)}" if bound else "are exactly 0"
    return f"{verdict}: {subject}, the players' gains from deviating alone {gains}."
