from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from regretless import InputError, games
from regretless.games._nash.checker import trees as tree_regret


def uniform_play(game):
    tree = game._tree
    verdict = tree_regret.judge(
        tree, np.ones(tree.decisions.moves), tree_regret.tree_tolerance(tree, 0)
    )
    return [*verdict.solution.payoffs, verdict.certificate.bound]


def structure(game):
    tree = game._tree
    personal = np.where(tree.infoset < len(tree.decisions.labels), tree.infoset, -2)
    chances = tree.links.move[tree.links.move >= tree.decisions.moves] - tree.decisions.moves
    payoffs = [table.numbers.floats[tree.outcome[tree.infoset < 0]] for table in tree.payoffs]
    parts = personal, tree.links.parent, tree.chance.fractions()[chances], *payoffs
    return [part.tolist() for part in parts]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("kuhn_poker", "kuhn_poker"),
        ("leduc_poker", "leduc_poker"),
        ("liars_dice", "liars_dice"),
        ("liars_dice(sides=3)", "liars_dice(dice_sides=3)"),
    ],
)
def test_the_trees_are_those_of_openspiel(ours, theirs):
    pytest.importorskip("pyspiel")
    game, peer = games.read(f"builtin:{ours}"), games.from_openspiel(theirs)
    assert structure(game) == structure(peer)
    assert uniform_play(game) == pytest.approx(uniform_play(peer))


class Leduc:
    """A state is the cards dealt and the rounds of betting."""

    def __init__(self, ranks, raises):
        self.deck, self.raises = range(2 * ranks), raises

    def start(self):
        return (), ("",)

    def player(self, state):
        cards, rounds = state
        if len(rounds) == 3 or rounds[-1].endswith("f"):
            return None
        return games.CHANCE if len(cards) <= len(rounds) else len(rounds[-1]) % 2

    def chances(self, state):
        rest = [card for card in self.deck if card not in state[0]]
        return dict.fromkeys(rest, Fraction(1, len(rest)))

    def actions(self, state):
        bets = state[1][-1].count("r")
        return "f" * (bets > 0) + "c" + "r" * (bets < self.raises)

    def information(self, state):
        return state[0][self.player(state)], state[0][2:], state[1]

    def after(self, state, action):
        cards, (*past, now) = state
        if isinstance(action, int):
            return (*cards, action), state[1]
        return cards, (*past, now + action, *([""] if now and action == "c" else []))

    def payoffs(self, state):
        cards, rounds = state
        paid = [1, 1]
        for size, bets in zip((2, 4), rounds, strict=False):
            for turn, action in enumerate(bets):
                if action == "f":
                    return (paid[1], -paid[1]) if turn % 2 else (-paid[0], paid[0])
                paid[turn % 2] = max(paid) + size * (action == "r")
        first, second = ((card // 2 == cards[2] // 2, card // 2) for card in cards[:2])
        won = paid[0] * ((first > second) - (first < second))
        return won, -won


@pytest.mark.parametrize(("ranks", "raises"), [(2, 1), (2, 4), (3, 2), (4, 1)])
def test_leduc_follows_its_rules(ranks, raises):
    game = games.leduc_poker(ranks=ranks, raises=raises)
    assert structure(game) == structure(games.ExtensiveGame(Leduc(ranks, raises)))
    assert len(set(game._tree.decisions.labels)) == sum(map(len, game.infosets))


class TwoCoins:
    """Liar's dice with two two-sided dice each, rolled in order. A state is rolls, then bids."""

    BIDS = tuple(product(range(1, 5), (1, 2)))

    def start(self):
        return ()

    def player(self, state):
        return games.CHANCE if not state else None if state[-1] == "liar" else (len(state) - 1) % 2

    def chances(self, state):
        return dict.fromkeys(product((1, 2), repeat=4), 1 / 16)

    def actions(self, state):
        return [b for b in self.BIDS if b > state[-1]] + ["liar"] if state[1:] else self.BIDS

    def information(self, state):
        return sum(state[0][self.player(state) :: 2]), state[1:]

    def after(self, state, action):
        return (*state, action)

    def payoffs(self, state):
        many, face = state[-2]
        holds = sum(die in (face, 2) for die in state[0]) >= many
        return (1, -1) if holds == (len(state) % 2 == 1) else (-1, 1)


def test_several_dice_follow_the_rules():
    game, plain = games.liars_dice(dice=2, sides=2), games.ExtensiveGame(TwoCoins())
    assert list(map(len, game.infosets)) == list(map(len, plain.infosets))
    assert uniform_play(game) == pytest.approx(uniform_play(plain))


def test_sizes_are_known_beforehand():
    assert (
        games.read("builtin: Leduc_Poker( ranks = 3, raises=2 )", max_nodes=9457).n_leaves == 5520
    )
    with pytest.raises(InputError, match=r"9,457 nodes.*9,456.*--max-nodes"):
        games.leduc_poker(max_nodes=9456)
    with pytest.raises(InputError, match="294,883 nodes"):
        games.liars_dice(max_nodes=1000)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("chess", 'no built-in game "chess", only "kuhn_poker"'),
        ("leduc_poker(ranks=3", "Parameters are written as"),
        ("leduc_poker(suits=4)", 'cannot use "suits=4". It takes "ranks", "raises"'),
        ("leduc_poker(ranks=2.5)", "cannot use"),
        ("leduc_poker(ranks=2,ranks=3)", "once each"),
        ("kuhn_poker(players=3)", "no parameters"),
        ("leduc_poker(ranks=1)", "ranks must be a whole number that is 2 or more"),
        ("leduc_poker(raises=1000)", "at most 50"),
        ("leduc_poker(ranks=1000000000)", "--max-nodes"),
        ("liars_dice(dice=1000000000,sides=1000000000)", "--max-nodes"),
    ],
)
def test_bad_names_and_parameters(name, message):
    with pytest.raises(InputError, match=message):
        games.read(f"builtin:{name}")
