"""The methods for stochastic games, in the order in which `auto` tries them."""

from functools import partial

import numpy as np

from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import ROUNDOFF
from regretless.games._stochastic.methods.general import (
    MOST_TRACED,
    fits_stages,
    is_traceable,
    logit,
    stage_iteration,
)
from regretless.games._stochastic.methods.zero_sum import policy_iteration
from regretless.games._stochastic.model import Task
from regretless.games._stochastic.values import Proposal


def is_opposed(task: Task) -> bool:
    """Whether two players' payoffs always have the same sum, but for rounding."""
    payoffs = task.game._payoffs
    return len(payoffs) == 2 and np.ptp(payoffs.sum(axis=0)) <= 8 * ROUNDOFF * task.game._units[0]


_row = partial(Method, question="stochastic_nash", certifies="one player's gain from any state")
METHODS: tuple[Proposer[Task, Proposal], ...] = (
    _row(
        name="policy_iteration",
        source="Pollatschek and Avi-Itzhak 1969; Hoffman and Karp 1966",
        accepts="two players whose payoffs have a constant sum",
        run=policy_iteration,
        applies=is_opposed,
    ),
    _row(
        name="stage_iteration",
        source="Pakes and McGuire 1994; Anderson 1965",
        accepts="any number of players, with up to 1,000 actions in a state",
        run=stage_iteration,
        applies=fits_stages,
        auto=lambda task: not is_opposed(task),
    ),
    _row(
        name="logit",
        source="Eibelshäuser and Poensgen 2019",
        accepts=f"any number of players, with up to {MOST_TRACED:,} actions in all states",
        run=logit,
        applies=is_traceable,
        auto=lambda task: not is_opposed(task),
    ),
)
