"""`regretless verify`."""

from typing import Annotated

from regretless._cli import stopwatch
from regretless._cli.audits import audit_rows
from regretless._cli.exits import Exit
from regretless._cli.games.searching import (
    TimeLimit,
    Unused,
    introduce,
    prepare,
)
from regretless._cli.terminal import say
from regretless._core.certificate import Audit, format_bound
from regretless._core.errors import InputError
from regretless._core.result import SCHEMA
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Flag, Output
from regretless.games._check.audits import Claim, check_profiles
from regretless.games._check.completeness import UNDECIDED
from regretless.games._flags import AS_DETECTED, Concept, GameReading
from regretless.games._formats import read_answer
from regretless.games._game import Game


def verify(
    game: File,
    answer: File,
    /,
    *,
    concept: Concept = "nash",
    all: Flag = False,
    exact: Flag = False,
    tol: Amount = None,
    temperature: Amount = None,
    time_limit: TimeLimit = None,
    method: Annotated[str, Unused] = "auto",
    seed: Annotated[int, Unused] = 0,
    output: Output = Output(),
    reading: GameReading = AS_DETECTED,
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

    Other answers are audited in the same way, with the flags of the command that gave them:

        regretless verify game.csv lottery.csv --concept correlated  any concept
        regretless verify matches.csv ranking.json                   rank
        regretless verify coalitions.csv shares.csv --rule shapley   share
        regretless verify points.csv bundles.json                    divide
        regretless verify homes.csv sites.json                       locate
        regretless verify model.csv policy.csv --discount 0.95       plan
        regretless verify tasks.jsonl chosen.jsonl --cap 0.1         pick
        regretless verify auctions.csv bids.json --budget 500        bid

    The kind of problem is told from the flags and the files' first lines. To name it, as for
    workbooks and pipes, add `--for COMMAND`. With `--help`, that lists the command's own flags.

    Parameters
    ----------
    game
        The game, in any form that `solve` reads.
    answer
        The answer, or - for standard input.
    concept
        With pure, also require that nobody mixes, and compare payoffs exactly. The others have
        flags of their own: see, say, regretless verify --concept quantal --help.
    all
        Also require that the answer lists every extreme (or pure) equilibrium.
    exact
        Require regret of exactly 0.
    tol
        Largest acceptable total regret, in payoff units, with no allowance for rounding. By
        default each player's regret may be 1e-9 of that player's payoff range, or 1e-6 in a tree.
    temperature
        Apply the tolerance in the game that also pays this many times the entropy of play.
    time_limit
        With --all, seconds to spend on finding what the list lacks.
    """
    options.require_amounts(tol=tol, time_limit=time_limit, temperature=temperature)
    if exact and (tol or temperature):
        flag = "--tol" if tol else "--temperature"
        raise InputError(f"--exact allows no regret, so {flag} does not apply. Leave one out.")
    prepare(output, game, answer)
    pure = concept == "pure"
    problem = reading.game(game, as_table=pure or all)
    answers = read_answer(answer, problem, decimal=reading.decimal)
    decimals = max((one.decimals for one in answers if one.decimals is not None), default=None)
    heat = temperature or 0.0
    claim = Claim(pure, all, 0.0 if exact else tol, decimals, as_written=True, temperature=heat)
    profiles = [one.strategies for one in answers]
    audit = check_profiles(problem, profiles, claim, stopwatch.remaining(time_limit))
    undecided = audit.findings == (UNDECIDED,)
    conclusion = _conclusion(audit, len(answers), "Undecided" if undecided else None, heat)
    if not (audit.passed or pure or all or exact) and tol is None and audit.certificate.bound:
        conclusion += " To accept an approximate answer, give --tol."
    _deliver(
        output,
        game,
        problem,
        "pure_nash" if pure else "all_nash" if all else "nash",
        audit,
        conclusion,
    )
    return Exit.ANSWERED if audit.passed else Exit.LIMIT if undecided else Exit.FOUND_WANTING


def _deliver(
    output: Output, source: str, game: Game, question: str, audit: Audit, conclusion: str
) -> None:
    def show() -> None:
        introduce(source, game)
        for finding in audit.findings:
            say(finding.message)
        if audit.findings:
            say()
        say(conclusion)

    def page() -> str:
        from regretless._report.games import audit_page

        return audit_page(game, audit, source=source, conclusion=conclusion)

    data = {"schema": SCHEMA, "question": question, **audit.to_dict(), "read_as": game._notes}
    output.deliver(lambda: data, lambda: audit_rows(audit), show, page)


def _conclusion(audit: Audit, count: int, verdict: str | None, temperature: float) -> str:
    verdict, bound = verdict or ("Passed" if audit.passed else "Failed"), audit.certificate.bound
    if count == 0:
        return f"{verdict}: the answer lists none{', and there are none' if audit else ''}."
    if bound is None:
        return f"{verdict}: these are not probabilities, so there is no regret to bound."
    subject = "as written" if count == 1 else f"in each of the {count:,} listed profiles"
    gains = f"add up to at most {format_bound(bound)}" if bound else "are exactly 0"
    lead = f"{verdict}: {subject}"
    if temperature:
        lead = f"{verdict} at temperature {temperature:g}. With no temperature"
    return f"{lead}, the players' gains from deviating alone {gains}."
