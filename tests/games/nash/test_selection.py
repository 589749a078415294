import json
import subprocess
import sys
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linprog

from regretless import InputError, games
from regretless._core.clock import OutOfTime
from regretless.games import StrategicGame, all_nash, check, nash
from regretless.games._nash import selection
from regretless.games._nash.welfare import richest

MAJORITY = 1 * (np.indices((2, 2, 2)).sum(axis=0) >= 2)
VOTE = StrategicGame([MAJORITY] * 3, actions=[["no", "yes"]] * 3)
STAG = StrategicGame([[[3, 3], [0, 4]], [[3, 0], [3, 4]]], actions=[["hare", "stag"]] * 2)


def second_price(values, bids):
    payoffs = np.zeros((len(values), *[bids] * len(values)))
    for cell in product(range(bids), repeat=len(values)):
        winners = np.flatnonzero(np.array(cell) == max(cell))
        for i in winners:
            payoffs[i][cell] = (values[i] - sorted(cell)[-2]) * 6 / len(winners)
    return StrategicGame(payoffs)


def uses_dominated(game, solution):
    for player, mix in enumerate(solution.strategies):
        matrix = np.moveaxis(game.payoffs[player], player, 0).reshape(mix.size, -1)
        for action in np.flatnonzero(mix):
            gains = matrix - matrix[action]
            best = linprog(-gains.sum(axis=1), -gains.T, 0 * gains[0], [[1] * mix.size], [1])
            if best.fun < -1e-7:
                return True
    return False


def test_voters_who_all_want_yes_vote_yes():
    result = nash(VOTE)
    assert [mix.tolist() for mix in result.solution.strategies] == [[0, 1]] * 3
    assert result.to_dict()["solution"]["undominated"] is True
    assert "No player uses a weakly dominated action." in result._view().body
    assert nash(VOTE, select="any").solution["Player 1"]["no"] == 1


def test_bidders_in_a_second_price_auction_bid_their_values():
    found = nash(second_price([7, 4, 2], 9)).solution
    assert [mix.argmax() for mix in found.strategies] == [7, 4, 2]
    assert found.undominated


@pytest.mark.parametrize("exact", [False, True])
def test_an_action_that_only_a_mix_dominates_is_avoided(exact):
    game = StrategicGame([[[1, 1, 0], [2, 0, 0], [0, 2, 1]], [[1, 1, 0], [0, 1, 0], [1, 0, 0]]])
    hedging = [[1, 0, 0], [0.5, 0.5, 0]]
    assert check(game, hedging)
    assert "a mix of" in check(game, hedging, select="undominated").findings[0].message
    found = nash(game, exact=exact).solution
    assert (found.strategies[0][0], found.undominated, bool(found.exact)) == (0, True, exact)


@pytest.mark.parametrize("shape", [(4, 4), (9, 3), (12, 12), (3, 3, 3), (2, 2, 2, 2)])
def test_tied_games_get_undominated_equilibria(shape):
    for seed in range(12):
        payoffs = np.random.default_rng(seed).integers(2 + seed % 3, size=(len(shape), *shape))
        two = len(shape) == 2
        game = StrategicGame.zero_sum(payoffs[0]) if two and seed > 7 else StrategicGame(payoffs)
        result = nash(game, exact=two and seed % 2 == 1)
        assert (result.status, result.solution.undominated) == ("solved", True)
        assert not uses_dominated(game, result.solution)
        assert check(game, result)


def test_only_one_round_counts():
    """The second column is dominated once the last row has gone, but not in the game itself."""
    game = StrategicGame([[[1, 1], [1, 0], [0, 1]], [[1, 1], [1, 0], [0, 5]]])
    assert check(game, [[1, 0, 0], [0, 1]], select="undominated")
    assert not check(game, [[0, 1, 0], [1, 0]], select="undominated")


def test_large_tables_named_methods_and_locks_are_left_alone():
    large = StrategicGame.zero_sum(np.add.outer(np.arange(230), np.arange(230)))
    assert nash(large).solution.undominated is None
    assert nash(large, select="undominated").solution.undominated
    assert nash(VOTE, method="pure").solution.undominated is None
    assert nash(VOTE, method="pure", select="undominated").solution["Player 1"]["yes"] == 1
    assert nash(VOTE, lock={"Player 1": "no"}).solution.undominated is None
    for terms in ({"lock": {"Player 1": "no"}}, {"temperature": 1}):
        with pytest.raises(InputError, match="does not apply"):
            nash(VOTE, select="welfare", **terms)
    with pytest.raises(InputError, match="must be one of"):
        nash(VOTE, select="best")


def test_a_limit_after_the_first_equilibrium_keeps_it(monkeypatch):
    def late(*_, **__):
        raise OutOfTime

    monkeypatch.setattr(selection.Dominated, "rest", late)
    result = nash(VOTE)
    assert (result.status, result.method, result.solution.undominated) == ("solved", "pure", False)
    assert check(VOTE, result)
    assert nash(VOTE, select="undominated").status == "limit"


def test_small_games_load_no_solver():
    code = (
        "import sys, numpy as np; from regretless import games\n"
        "for seed in range(20):\n"
        "    payoffs = np.random.default_rng(seed).integers(4, size=(2, 5, 5))\n"
        "    assert games.nash(games.StrategicGame(payoffs)).solution.undominated\n"
        "assert not {'scipy', 'highspy', 'llvmlite'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("exact", [False, True])
def test_welfare_is_the_best_of_all_extreme_equilibria(exact):
    bases = set()
    for seed in range(15):
        game = StrategicGame(np.random.default_rng(seed).integers(9, size=(2, 5, 4)))
        result = nash(game, select="welfare", exact=exact)
        best, found = max(sum(one.payoffs) for one in all_nash(game).solution), result.solution
        assert sum(found.payoffs) == pytest.approx(best) == found.welfare.total
        assert found.welfare.proved
        assert found.undominated != uses_dominated(game, found)
        assert check(game, result)
        bases.add(found.welfare.basis)
    assert bases == {"best_cell", "enumeration"}


def test_welfare_comes_before_undominatedness():
    game = StrategicGame([[[3, 0], [3, 1]], [[3, 3], [0, 1]]])
    assert nash(game).solution.payoffs == (1, 1)
    found = nash(game, select="welfare").solution
    assert (found.payoffs, found.undominated) == ((3, 3), False)


def test_correlated_equilibria_bound_a_dilemma_of_many_players():
    gives = np.indices([2] * 7)
    found = nash(StrategicGame(gives.sum(axis=0) - 2 * gives), select="welfare").solution.welfare
    assert (found.total, found.proved, found.basis) == (0, True, "correlated")


def test_an_open_question_is_not_called_proved():
    game = StrategicGame(np.random.default_rng(0).random((3, 5, 5, 5)))
    result = nash(game, select="welfare")
    assert (result.status, result.solution.welfare.proved) == ("solved", False)
    assert result.solution.welfare.total >= sum(nash(game).solution.payoffs) - 1e-9
    answer = result.to_dict()
    assert check(game, answer)
    answer["solution"]["welfare"]["proved"] = True
    assert check(game, answer).undecided


def test_false_claims_fail():
    hare = {"strategies": [[1, 0], [1, 0]]}
    assert check(STAG, hare)
    assert check(STAG, hare, select="welfare").findings[0].gain == 2
    for claim in ({"proved": True}, {"total": 8}, {"upper_bound": 7}):
        audit = check(STAG, hare | {"welfare": claim})
        assert (audit.passed, audit.undecided) == (False, False)
    assert not check(VOTE, {"strategies": [[1, 0]] * 3, "undominated": True})


def test_any_solutions_with_payoffs_can_be_compared():
    poor, rich, equal = (SimpleNamespace(payoffs=own) for own in [(1, 1), (0, 3.0), (2, 1)])
    assert richest([poor, rich, equal]) == [rich, equal]


def test_the_flag_and_its_audit(cli, tmp_path):
    games.write(STAG, game := tmp_path / "stag.nfg")
    found = json.loads(cli("solve", game, "--select", "welfare", "--json")[1])["solution"]
    assert found["welfare"] == {"total": 8, "upper_bound": 8, "proved": True, "basis": "best_cell"}
    (answer := tmp_path / "answer.txt").write_text("NE,1,0,1,0\n")
    assert cli("verify", game, answer)[0] == 0
    assert cli("verify", game, answer, "--select", "welfare")[0] == 1
    assert cli("solve", game, "--all", "--select", "welfare")[0] == 2
