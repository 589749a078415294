import pickle

import numpy as np
import pytest

from regretless import InputError, games

pyspiel = pytest.importorskip("pyspiel")
policy = pytest.importorskip("open_spiel.python.policy")
exploitability = pytest.importorskip("open_spiel.python.algorithms.exploitability")
score = pytest.importorskip("open_spiel.python.algorithms.expected_game_score")

GOOFSPIEL = "goofspiel(num_cards=3,imp_info=True)"
NAMES = [
    "kuhn_poker",
    "kuhn_poker(players=3)",
    "matrix_rps",
    "matrix_brps",
    GOOFSPIEL,
    "goofspiel(num_cards=3,points_order=descending)",  # Both players have the same strings.
    "oshi_zumo(coins=2,size=1,horizon=2)",  # The first string is empty.
]


def payoffs(loaded, own):
    turns = loaded.get_type().dynamics == pyspiel.GameType.Dynamics.SEQUENTIAL
    own = [own] * loaded.num_players() if turns else own
    return score.policy_value(loaded.new_initial_state(), own)


class Leaning(policy.Policy):
    def action_probabilities(self, state, player_id=None):
        player = state.current_player() if player_id is None else player_id
        legal, seed = state.legal_actions(player), state.information_state_string(player).encode()
        weights = np.random.default_rng([player, *seed]).dirichlet([1] * len(legal))
        return dict(zip(legal, weights, strict=True))


def noisy(loaded):
    return policy.TabularPolicy(loaded).copy_with_noise(0.8, 1, np.random.RandomState(0))


@pytest.mark.parametrize("name", [*NAMES, "leduc_poker"])
def test_a_python_policy_gets_openspiels_numbers(name):
    loaded = pyspiel.load_game(name)
    game, table = games.from_openspiel(loaded), Leaning(loaded, range(loaded.num_players()))
    theirs = exploitability.nash_conv(loaded, table, return_only_nash_conv=False)
    assert games.check(game, table).certificate.bound == pytest.approx(theirs.nash_conv)
    found = games.best_response(game, table, player=1).solution
    best = payoffs(loaded, table)[1] + theirs.player_improvements[1]
    assert found.value == pytest.approx(best)
    assert payoffs(loaded, found.to_openspiel()) == pytest.approx(found.profile.payoffs)


@pytest.mark.parametrize("name", NAMES)
def test_cpp_policies_get_openspiels_numbers(name):
    loaded, turns = pyspiel.load_game(name), pyspiel.load_game_as_turn_based(name)
    game, solver = games.from_openspiel(loaded), pyspiel.CFRSolver(turns)
    for _ in range(3):
        solver.evaluate_and_update_policy()
    for own in (solver.average_policy(), solver.tabular_average_policy(), pyspiel.UniformPolicy()):
        bound = games.check(game, own).certificate.bound
        assert bound == pytest.approx(pyspiel.nash_conv(turns, own, True))


@pytest.mark.parametrize("name", NAMES[:5])
@pytest.mark.parametrize("load", [pyspiel.load_game, pyspiel.load_game_as_turn_based])
def test_a_table_may_be_for_the_game_or_for_its_turn_based_form(name, load):
    game, table = games.from_openspiel(name), noisy(load(name))
    for own in (table, policy.python_policy_to_pyspiel_policy(table)):
        bound = games.check(game, own).certificate.bound
        assert bound == pytest.approx(exploitability.nash_conv(load(name), table))


@pytest.mark.parametrize("name", [NAMES[0], *NAMES[2:]])
def test_openspiel_finds_no_regret_in_our_equilibrium(name, tmp_path):
    loaded, solution = pyspiel.load_game(name), games.nash(games.from_openspiel(name)).solution
    solution.save(path := tmp_path / "saved.json")
    saved = games.ExtensiveEquilibrium.load(path)
    for own in (pickle.loads(pickle.dumps(solution)).to_openspiel(), saved.to_openspiel(loaded)):
        assert exploitability.nash_conv(loaded, own) < 1e-5
    assert exploitability.nash_conv(pyspiel.load_game_as_turn_based(name), own) < 1e-5
    state = loaded.new_initial_state()
    while state.is_chance_node():
        state.apply_action(0 if name == GOOFSPIEL else state.legal_actions()[0])
    for player in (0, 1) if state.is_simultaneous_node() else (0,):
        mix = saved.probabilities(state.information_state_string(player), player=player)
        assert list(mix.values()) == list(own.action_probabilities(state, player).values())


def test_simultaneous_games_keep_their_names_and_take_the_original_ones():
    game, name = games.from_openspiel("matrix_rps"), "Observing player: 1. Non-terminal"
    assert game.infosets[1] == (f"Current player: 1\n{name}",)
    for given in ({name: "Rock"}, {"Player 2": {name: "Rock"}}):
        assert games.best_response(game, given).solution.value == 1


def test_a_policy_may_cover_one_player():
    loaded = pyspiel.load_game("kuhn_poker")
    game, second = games.from_openspiel(loaded), policy.TabularPolicy(loaded, players=[1])
    for given in (second, [None, pyspiel.UniformRandomPolicy(loaded)]):
        assert games.best_response(game, given).solution.value == 0.5
    locked = games.nash(game, lock=second).solution
    assert locked.payoffs[0] == pytest.approx(0.5)
    assert isinstance(locked.to_openspiel(), policy.TabularPolicy)
    assert not games.check(game, second).passed


def test_a_policy_for_another_game_is_refused_quietly(capfd):
    kuhn, game = pyspiel.load_game("kuhn_poker"), games.from_openspiel("matrix_rps")
    solver = pyspiel.CFRSolver(kuhn)
    for own in (noisy(kuhn), pyspiel.UniformRandomPolicy(kuhn), solver.average_policy()):
        with pytest.raises(InputError, match="no strategy for"):
            games.best_response(game, own, player=0)
    with pytest.raises(InputError, match="from_openspiel"):
        games.best_response(games.kuhn_poker(), noisy(kuhn), player=0)
    with pytest.raises(InputError, match="from_openspiel"):
        games.nash(games.kuhn_poker()).solution.to_openspiel()
    assert capfd.readouterr() == ("", "")


def test_a_table_that_the_players_share_is_refused_with_the_way_out():
    from open_spiel.python.policy import TabularPolicy

    loaded = pyspiel.load_game("goofspiel(num_cards=3)")
    with pytest.raises(InputError, match="one for each player"):
        games.best_response(loaded, TabularPolicy(loaded), player=0)
    apart = [TabularPolicy(loaded, players=[player]) for player in (0, 1)]
    assert games.best_response(loaded, apart, player=0).solution.value == pytest.approx(2 / 3)
