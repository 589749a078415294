"""Audit an answer to any question about games."""

from typing import Any

from regretless._core.certificate import Audit
from regretless._core.errors import whole
from regretless._io.answers import Answer, audit, question_in
from regretless.games._equilibria import Equilibria, PureEquilibria

_LISTS = {Equilibria: "all_nash", PureEquilibria: "pure_nash"}


def check(
    problem: Any,
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
    temperature: float | None = None,
    decimals: int | None = None,
    time_limit: float | None = None,
    **terms: Any,
) -> Audit:
    """Say who could gain how much by which deviation from an answer, wherever it came from.

    Parameters
    ----------
    problem
        The game that the answer is for.
    answer
        One strategy per player, as a list or keyed by player. In a table, a strategy is a vector
        of probabilities, a mapping from action names to probabilities, or one action's name. In
        a tree it is one of those per information set, as a list or keyed by name. A `Result` or
        its solution is accepted too, and so are a file and an OpenSpiel policy; of a list of
        equilibria, each is checked. An answer of the wrong shape fails the audit.
    question
        By default that of the result or solution given, and otherwise "nash", or "correlated" for
        a lottery. "pure_nash" requires that nobody mixes, and compares exactly. With "all_nash"
        the answer is a list of profiles, and must include all that `all_nash` lists. On a tree,
        "pure_nash" is about its reduced table, and `max_cells` limits that for both. Unless a
        question is named, a list that says that it is incomplete is not held to be complete.
        "sequential" requires a sequential equilibrium. The further questions are "stackelberg",
        "correlated", "coarse_correlated", "quantal", "levels", "sink", "dominance", "evolution",
        "rank", "optimal_offer", "stochastic_nash", which `discount` implies, and "best_response",
        which `against` implies.
    tol
        Largest acceptable total regret, in the units of the payoffs. The default is as in `nash`.
    temperature
        Apply the tolerance to regret at this temperature, as `nash` does. The findings give that
        regret, and the certificate still bounds the regret in the game itself.
    decimals
        The number of decimal places, two or more, if the probabilities were rounded for
        printing. Unless `tol` is given, the answer then also passes if an equilibrium is found
        that rounds to it. The certificate is always for the answer as given.
    time_limit
        Seconds to spend, as on finding what a list lacks or bounding what other commitments get.
        What is still unproved by then does not pass.
    terms
        For those further questions, their options that define them, such as `rationality`, or
        `against` and `player`. For "nash", a `lock` that the answer must keep to, or a `select`.

    Examples
    --------
    >>> from regretless.games import StrategicGame
    >>> pennies = StrategicGame.zero_sum([[1, -1], [-1, 1]])
    >>> audit = check(pennies, [[0.75, 0.25], [0.5, 0.5]])
    >>> audit.passed, audit.certificate.bound
    (False, 0.5)
    >>> print(audit.findings[0])
    Column could gain 0.5 by switching to "2".
    """
    loaded = Answer(answer)
    if question is None and terms.get("against") is not None:
        question = "best_response"
    if question is None and terms.get("discount") is not None:
        question = "stochastic_nash"
    asked = question_in("games", question, loaded) or _LISTS.get(type(answer), "nash")
    terms["decimals"] = None if decimals is None else whole("decimals", decimals)
    if question == "all_nash":
        terms["complete"] = True
    return audit(
        asked, problem, loaded, tol=tol, time_limit=time_limit, temperature=temperature, **terms
    )
