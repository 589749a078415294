import numpy as np
import pytest

from regretless import InputError, games
from regretless.games._nash.checker import trees as tree_regret

pyspiel = pytest.importorskip("pyspiel")

GOOFSPIEL = "goofspiel(num_cards=4,imp_info=True,points_order=descending)"


@pytest.mark.parametrize("name", ["kuhn_poker(players=3)", "leduc_poker", GOOFSPIEL])
def test_a_policy_can_be_handed_back(name):
    tree = games.from_openspiel(name)._tree
    weights = tree.decisions.normalised(np.random.default_rng(0).random(tree.decisions.moves))
    peer = pyspiel.load_game_as_turn_based(name)
    legal = pyspiel.UniformRandomPolicy(peer).policy_table()
    policy = {
        label: [(action, p) for (action, _), p in zip(legal[label], weights[span], strict=True)]
        for label, span in zip(tree.decisions.labels, tree.decisions.spans(), strict=True)
    }
    verdict = tree_regret.judge(tree, weights, tree_regret.tree_tolerance(tree, 0))
    assert verdict.certificate.bound == pytest.approx(pyspiel.nash_conv(peer, policy))


def test_names_and_loaded_games():
    for game in (
        games.read(f"openspiel:{GOOFSPIEL}"),
        games.from_openspiel(pyspiel.load_game(GOOFSPIEL)),
    ):
        assert (game.n_nodes, list(map(len, game.infosets))) == (1077, [81, 81])
    kuhn = games.from_openspiel("kuhn_poker( players = 2 )")
    assert kuhn.actions[0][0] == ("Pass", "Bet")
    assert set(kuhn._tree.chance.fractions() * 6) == {2, 3}


def test_perfect_information_needs_no_strings():
    assert games.from_openspiel("catch(rows=3,columns=2)").perfect_recall


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("leduc_pokr", 'no game "leduc_pokr". The nearest: "leduc_poker"'),
        ("kuhn_poker(cards=4)", "Unknown parameter 'cards'"),
        ("kuhn_poker(players=1)", r"cannot load kuhn_poker\(players=1\)"),
        ("kuhn_poker(", "Missing closing bracket"),
        ("hanabi", "no information state strings"),
        ("negotiation", "samples its chance moves"),
        ("mfg_crowd_modelling", "mean-field"),
        ("tic_tac_toe", "limit of 1,000.*--max-nodes"),
        (7, "not a int"),
    ],
)
def test_refusals_are_clear_and_quiet(game, message, capfd):
    with pytest.raises(InputError, match=message):
        games.from_openspiel(game, max_nodes=1000)
    assert capfd.readouterr() == ("", "")
