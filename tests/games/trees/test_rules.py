from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from regretless import InputError, games


def rules(**changes):
    """Chance tosses a coin, the first player moves unseen, and the second answers."""
    methods = {
        "start": tuple,
        "player": lambda s: [games.CHANCE, 0, 1, None][len(s)],
        "chances": lambda s: {"heads": 0.1, "tails": 0.9},
        "actions": lambda s: ["l", "r"],
        "information": lambda s: s[0] if len(s) == 1 else "blind",
        "after": lambda s, action: (*s, action),
        "payoffs": lambda s: (int(s[1] == "l"), int(s[2] == "l")),
    }
    return SimpleNamespace(**{name: f for name, f in (methods | changes).items() if f})


def payoffs(game, player):
    tree = game._tree
    return tree.payoffs[player].numbers.fractions()[tree.outcome[tree.infoset < 0]].tolist()


def test_a_small_game():
    game = games.ExtensiveGame(rules(), players=["Ann", "Bo"], title="Coin")
    assert (game.title, game.players, game.n_nodes) == ("Coin", ("Ann", "Bo"), 15)
    assert game.infosets == (("heads", "tails"), ("blind",))
    assert game._tree.chance.fractions().tolist() == [Fraction(1, 10), Fraction(9, 10)]
    assert (payoffs(game, 0), payoffs(game, 1)) == ([1, 1, 0, 0] * 2, [1, 0] * 4)


@pytest.mark.parametrize(
    "actions", [lambda s: "rl" if "tails" in s else "lr", lambda s: {"r", "l"}]
)
def test_the_order_of_actions_does_not_matter(actions):
    assert payoffs(games.ExtensiveGame(rules(actions=actions)), 1) == [1, 0] * 4


def test_keys_that_print_alike_stay_apart():
    game = games.ExtensiveGame(rules(information=lambda s: 1 if s[0] == "heads" else "1"))
    assert game.infosets == (("1", "1 #2"),) * 2


def test_numbers_stay_exact():
    exact = (2**70 + 1, Fraction(1, 3), Decimal("0.1"), np.float32(0.5))
    chances = [("heads", Decimal("0.25")), ("tails", Fraction(3, 4)), ("edge", 0)]
    game = games.ExtensiveGame(rules(payoffs=lambda s: exact, chances=lambda s: iter(chances)))
    assert [payoffs(game, i)[0] for i in range(4)] == [*exact[:2], Fraction(1, 10), 0.5]
    assert game._tree.chance.floats.tolist() == [0.25, 0.75, 0]


def appending(result):
    return {"start": list, "after": lambda s, action: s.append(action) or result(s)}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": lambda s: "lrx"[: 2 + ("r" in s)]}, 'After "heads", "r": .*"x".*set "blind"'),
        ({"actions": lambda s: []}, 'After "heads": there are no actions'),
        ({"actions": lambda s: None}, r"actions\(\) returned None"),
        ({"actions": lambda s: "ll"}, '"l" is listed twice'),
        ({"chances": lambda s: {"a": 0.5, "b": 0.4}}, "At the start: .*add up to 0.9,"),
        ({"chances": lambda s: {"a": 2, "b": -1}}, "-1 is negative"),
        ({"chances": lambda s: {"a": np.nan}}, "probability nan"),
        ({"chances": lambda s: {}}, "add up to 0,"),
        ({"chances": lambda s: [0.5, 0.5]}, "Return a mapping"),
        ({"chances": None}, "no method chances"),
        ({"payoffs": lambda s: [0] * (2 + ("r" in s))}, '"l", "r": found 3 payoffs for 2 players'),
        ({"payoffs": lambda s: [0]}, r"1 payoff, but player\(\) returned 1"),
        ({"payoffs": lambda s: (0, np.nan)}, '"heads", "l", "l": the payoff nan'),
        ({"payoffs": lambda s: (0, Decimal("sNaN"))}, "the payoff Decimal"),
        ({"payoffs": lambda s: (0, 10**400)}, "between -1e290 and 1e290"),
        ({"payoffs": lambda s: (0, [1])}, r"the payoff \[1\]"),
        ({"payoffs": lambda s: {0: 5, 1: 6}}, "Return a list"),
        ({"payoffs": lambda s: 1}, "Return a list"),
        ({"player": lambda s: "Ann"}, r"At the start: player\(\) returned 'Ann'"),
        ({"player": lambda s: -2}, "returned -2"),
        ({"player": lambda s: [-1, 0, 1 + ("r" in s), None][len(s)]}, "2 in a game of 2 players"),
        ({"information": list}, "not hashable"),
        ({"after": None, "start": None}, "lack these methods: start, after"),
        (appending(lambda s: None), r'After "heads": after\(\) returned None'),
        (appending(lambda s: s), "returned the state it was given"),
        (appending(list), "changed the state it was given"),
    ],
)
def test_mistakes(changes, message):
    with pytest.raises(InputError, match=message):
        games.ExtensiveGame(rules(**changes))


def test_mistakes_in_the_call():
    class Unfinished(games.Rules):
        def start(self):
            return 0

    with pytest.raises(InputError, match=r"Pass Unfinished\(\)"):
        games.ExtensiveGame(Unfinished)
    with pytest.raises(InputError, match="lack these methods: player, actions"):
        games.ExtensiveGame(Unfinished())
    with pytest.raises(InputError, match="list of names"):
        games.ExtensiveGame(rules(), players="AB")
    with pytest.raises(InputError, match="2 payoffs for 3 players"):
        games.ExtensiveGame(rules(), players=list("ABC"))


def test_an_exception_in_the_rules_keeps_its_type_and_gains_the_path():
    with pytest.raises(ZeroDivisionError) as caught:
        games.ExtensiveGame(rules(payoffs=lambda s: 1 / 0))
    assert '"heads", "l", "l"' in caught.value.__notes__[0]


def test_the_node_limit():
    assert games.ExtensiveGame(rules(), max_nodes=15).n_nodes == 15
    with pytest.raises(InputError, match=r"limit of 14.*--max-nodes"):
        games.ExtensiveGame(rules(), max_nodes=14)
    with pytest.raises(InputError, match="actions alone"):
        games.ExtensiveGame(rules(actions=lambda s: count()), max_nodes=14)


def line(start, after, information, player=lambda s: 0):
    return rules(
        start=lambda: start,
        after=after,
        information=information,
        player=player,
        actions=lambda s: ["on"],
        payoffs=lambda s: [1],
    )


@dataclass(frozen=True)
class Boxed:
    history: str


@pytest.mark.parametrize(
    "endless",
    [
        line("", lambda s, a: s + a, str),
        line(Boxed(""), lambda s, a: Boxed(s.history + a), lambda s: 0),
        line(0, lambda s, a: s + 1, lambda s: (0, "x" * s)),
        line((), lambda s, a: (s, a), lambda s: s),
    ],
)
def test_ever_growing_histories_are_stopped(endless):
    with pytest.raises(InputError, match=r"moves in all.*every line of play ends.*--max-nodes"):
        games.ExtensiveGame(endless)


def test_a_very_deep_game_whose_states_share_their_past():
    deep = line(
        (0,), lambda s, a: (s[0] + 1, s), lambda s: s[0], lambda s: None if s[0] == 100_000 else 0
    )
    assert games.ExtensiveGame(deep)._tree.depth == 100_000
