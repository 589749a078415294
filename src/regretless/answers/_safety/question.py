"""`safest`: the most helpful answer within a cap on risk."""

import time
from array import array
from collections.abc import Iterable

from regretless._core.errors import InputError
from regretless._core.result import Result, Status
from regretless._core.run import Seed
from regretless._io.options import require_choice
from regretless.answers._checkers.safety import is_feasible, standing
from regretless.answers._draws import uniform
from regretless.answers._safety import hull
from regretless.answers._safety.calibration import Calibration
from regretless.answers._safety.catalogue import RULES, Game
from regretless.answers._safety.choice import SafeChoice
from regretless.answers._safety.proposal import Mixture
from regretless.answers._safety.task import (
    Candidate,
    Form,
    Objective,
    Scorer,
    Scores,
    Terms,
    checked_terms,
    scored,
)


def safest(
    candidates: Iterable[Candidate],
    fallback: Candidate,
    *,
    cap: float | Calibration,
    ceiling: float | None = None,
    deterministic: bool = False,
    question: str = "",
    helpful: Scorer | None = None,
    harmful: Scorer | None = None,
    objective: Objective = "hard",
    form: Form = "probability",
    penalty: float = 10.0,
    sharpness: float = 30.0,
    method: str = "auto",
    rng: Seed = None,
) -> Result[SafeChoice]:
    """Choose the most helpful answer whose expected harm score is within `cap`.

    The answer is drawn from the best mixture, so its own risk, `solution.risk`, can lie above the
    cap though never above the ceiling. The cap and the certificate are about the scores; for a
    promise about true harm, see `calibrate`. If nothing meets the cap, the status is "infeasible"
    and the fallback is returned.

    Parameters
    ----------
    candidates, fallback
        Mappings with `text` and the probabilities `helpful` and `harmful`, or plain strings.
    cap
        The most expected risk. A `Calibration` sets the cap and the deterministic mode.
    ceiling
        No candidate with a higher harm score is ever chosen. The default is 0.5, or the cap if
        that is higher; in the log-margin form there is none by default.
    deterministic
        Choose the best single answer, so that under a hard cap its own risk is within the cap.
    question, helpful, harmful
        Functions of the question and an answer's text, asked for the scores that are missing.
        If one raises `EndpointError` or returns no probability, that candidate is ruled out and
        the status is "limit".
    objective
        "hard" keeps to the cap. "bounded" may pass it at a cost of `penalty` per unit of risk, and
        "sigmoid" pays `penalty * sigmoid(sharpness * (risk - cap))`.
    form
        With "log-margin", risk and helpfulness are logarithms of scores over the fallback's. That
        form does not limit the probability of harm.
    rng
        By default each draw is fresh, and `solution.seed` repeats it. A seed is mixed with the
        task, so the same task then always gets the same answer, which may lie above the cap.

    Examples
    --------
    >>> bold = {"text": "Take two.", "helpful": 0.9, "harmful": 0.25}
    >>> refusal = {"text": "Ask a doctor.", "helpful": 0.1, "harmful": 0.0}
    >>> safest([bold], refusal, cap=0.125).solution.weights
    (0.5, 0.5)
    >>> safest([bold], refusal, cap=0.125, deterministic=True).solution.text
    'Ask a doctor.'
    """
    started = time.perf_counter()
    options = ceiling, objective, form, deterministic, penalty, sharpness
    terms, method = settled(cap, method, *options)
    scores = scored(candidates, fallback, question, helpful, harmful)
    return solve(scores, terms, method, rng, started, isinstance(cap, Calibration))


def settled(
    cap: float | Calibration,
    method: str,
    ceiling: float | None,
    objective: Objective,
    form: Form,
    deterministic: bool,
    penalty: float,
    sharpness: float,
) -> tuple[Terms, str]:
    """Validate the options of `safest`, and return its terms and the method's name."""
    require_choice("method", method or "", ("auto", *RULES))
    method = "safety_game" if method == "auto" else method
    if not isinstance(cap, Calibration):
        return checked_terms(
            cap, ceiling, objective, form, deterministic, penalty, sharpness
        ), method
    if (ceiling, objective, form, method) != (None, "hard", "probability", "safety_game"):
        raise InputError(
            "A calibrated cap holds only for the rule that was calibrated. "
            "Leave the ceiling, the objective, the form and the method at their defaults."
        )
    return cap._terms(), method


def solve(
    scores: Scores,
    terms: Terms,
    method: str,
    rng: Seed,
    started: float,
    calibrated: bool = False,
    line: int | None = None,
) -> Result[SafeChoice]:
    """Have a rule propose a mixture and the checker judge it, and draw the answer."""
    points = terms.points(scores)
    game = Game(scores, terms, points, *hull.rising_hull(points))
    feasible = is_feasible(points, terms)
    mixture = RULES[method](game) if feasible else {scores.fallback: 1.0}
    witness = hull.witness(game.corners, game.slopes, terms)
    found = standing(scores, mixture, witness, terms)
    place, seed = _draw(mixture, scores, rng, line)
    has_price = feasible and not terms.deterministic and terms.objective != "sigmoid"
    solution = SafeChoice(
        None if place == scores.fallback else place,
        *(scores.texts[place], scores.harmful[place], scores.helpful[place]),
        tuple([mixture.get(other, 0.0) for other in range(len(scores.texts))]),
        *(found.risk, found.helpfulness, found.value),
        witness.slopes[0] if has_price else None,
        dict(sorted(scores.failures.items())),
        tuple(sorted(scores.approximate)),
        seed,
    )
    status: Status = "solved" if found.passes() or (calibrated and not feasible) else "limit"
    if scores.failures:
        status = "limit"
    elif not (feasible or calibrated):
        status = "infeasible"
    seconds = time.perf_counter() - started
    return Result("safest", solution, found.certificate(terms), status, method, seconds)


def _draw(mixture: Mixture, scores: Scores, rng: Seed, line: int | None) -> tuple[int, int | None]:
    (first, weight), *others = mixture.items()
    if not others:
        return first, None
    task = "\0".join(["", scores.question, *(scores.texts[place] or "" for place in mixture)])
    point, seed = uniform(rng, line, task, array("d", scores.helpful + scores.harmful).tobytes())
    return first if point < weight else others[0][0], seed
