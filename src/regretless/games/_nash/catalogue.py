"""The methods for one equilibrium of a strategic game, in the order in which `auto` tries them."""

from collections.abc import Callable, Iterator

import numpy as np

from regretless._core.question import Method, Proposer, always
from regretless._numerics.simplex import SMALL_CELLS
from regretless.games._nash.derivatives import MOST_ACTIONS
from regretless.games._nash.exact_lemke_howson import exact_lemke_howson
from regretless.games._nash.first_order import first_order
from regretless.games._nash.highs import highs
from regretless.games._nash.indifference import with_true_payoffs
from regretless.games._nash.lemke_howson import lemke_howson
from regretless.games._nash.logit import logit
from regretless.games._nash.newton import newton
from regretless.games._nash.proposal import Proposal
from regretless.games._nash.pure import pure
from regretless.games._nash.simplex import double_oracle, simplex
from regretless.games._strategic import StrategicGame

Test = Callable[[StrategicGame], bool]

# Exact pivoting is quick up to here, and gets right the probabilities that lie below any tolerance.
_TINY_CELLS = 64

_ZERO_SUM = "two-player zero-sum or constant-sum tables"
_TWO_PLAYERS = "two-player tables"
_ANY = "tables with any number of players"
_FEW_ACTIONS = f"tables with any number of players and up to {MOST_ACTIONS:,} actions in all"
_ACCEPTS: dict[str, Test] = {
    _ZERO_SUM: lambda game: game._is_zero_sum,
    _TWO_PLAYERS: lambda game: len(game.shape) == 2,
    _ANY: always,
    _FEW_ACTIONS: lambda game: sum(game.shape) <= MOST_ACTIONS,
}


def _row(
    propose: Callable[[StrategicGame, np.random.Generator], Iterator[Proposal]],
    accepts: str,
    source: str,
    auto: Test = always,
) -> Proposer[StrategicGame, Proposal]:
    return Method(
        name=propose.__name__,
        question="nash",
        run=propose,
        source=source,
        follows="after",
        accepts=accepts,
        certifies="total regret",
        applies=_ACCEPTS[accepts],
        auto=auto,
    )


def _large(game: StrategicGame) -> bool:
    return game._cells > 0.9 * SMALL_CELLS


def _not_tiny(game: StrategicGame) -> bool:
    return game._cells > _TINY_CELLS


def _not_two(game: StrategicGame) -> bool:
    return len(game.shape) != 2


METHODS = (
    _row(with_true_payoffs(double_oracle), _ZERO_SUM, "McMahan, Gordon and Blum 2003", _large),
    _row(with_true_payoffs(first_order), _ZERO_SUM, "Lu and Yang 2024", _large),
    _row(with_true_payoffs(simplex), _ZERO_SUM, "Goldfarb and Reid 1977", _not_tiny),
    _row(with_true_payoffs(highs), _ZERO_SUM, "Huangfu and Hall 2018", _not_tiny),
    _row(lemke_howson, _TWO_PLAYERS, "Lemke and Howson 1964; Codenotti et al. 2008", _not_tiny),
    _row(exact_lemke_howson, _TWO_PLAYERS, "Lemke and Howson 1964"),
    _row(pure, _ANY, "Nash 1951", _not_two),
    _row(newton, _FEW_ACTIONS, "Chen and Harker 1993", _not_two),
    _row(logit, _FEW_ACTIONS, "Turocy 2005", _not_two),
)
