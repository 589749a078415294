"""Hold'em: the notation, the betting, known values, and files."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from phevaluator import evaluate_cards
from random_ranges import Listed, on_tree

from regretless import InputError, games
from regretless.games._ranges.notation import CARDS, name_of, range_of

RIVER = Path("examples/river.toml").resolve()
SAVED = Path(__file__).with_name("format_1.json")
RANGES = [
    "55+,A2s+,KTs+,QTs+,JTs,T9s,98s,87s,76s,ATo+,KJo+",
    "JJ-22,AQs-A2s,K9s+,Q9s+,J9s+,T8s+,97s+,86s+,65s,AQo-ATo,KTo+,QTo+,JTo",
]


def spot(board="Td 9d 6h Qc 2s", ranges=RANGES, **more):
    return games.holdem(board, **{"pot": 200, "stack": 900, "ranges": ranges, **more})


@pytest.mark.parametrize(
    ("board", "ranges", "share", "doubt"),
    [
        ("Td 9d 6h Qc 2s", RANGES, 95.496, 0.02),
        ("Td 9d 6h Qc", RANGES, 102.624, 0.02),
        ("Td 9d 6h Qc 2s", ["any", "any"], 93.175, 0.02),
        ("Td 9d 6h Qc", ["any", "any"], 91.43, 0.4),
    ],
)
def test_the_values_that_postflop_solver_finds(board, ranges, share, doubt):
    result = games.nash(spot(board, ranges), tol=doubt)
    assert result.status == "solved"
    assert result.solution.payoffs == pytest.approx((share, 200 - share), abs=doubt)


class Shove:
    """Hold'em in which the only bet is all-in, written without the product's betting or cards."""

    def __init__(self, board, game, streets):
        self.board, self.streets = board.split(), streets
        self.hands = [
            dict(zip(*own, strict=True))
            for own in zip(game.types, game._public.weights, strict=True)
        ]

    def types(self, player):
        return self.hands[player]

    def cards(self, hand):
        return hand[:2], hand[2:]

    def deck(self):
        return [card for card in CARDS if card not in self.board]

    def strength(self, hand, board):
        return -evaluate_cards(*self.board, *board, *self.cards(hand))

    def start(self):
        return ((),)

    def player(self, state):
        called = any("call" in street for street in state) or len(state) > self.streets
        if "fold" in state[-1]:
            return None
        if called or state[-1] == ("check", "check"):
            return games.DEAL if len(self.board) + len(state) < 6 else None
        return len(state[-1]) % 2

    def actions(self, state):
        return ["fold", "call"] if "all-in" in state[-1] else ["check", "all-in"]

    def after(self, state, action):
        return (*state, ()) if action is None else (*state[:-1], (*state[-1], action))

    def payoff(self, state):
        if "fold" in state[-1]:
            return 0 if len(state[-1]) % 2 else 10
        return games.Showdown(5 + 15 * any("call" in street for street in state), 5)


@pytest.mark.parametrize(
    ("board", "ranges", "symmetries"),
    [
        ("Td 9d 6h Qc 2s", ["AA:0.5,KJs,54s,AdKd", "AA,QQ:0.25,JdTh,AKs"], 1),
        ("Ah 7h 2h 5h", ["KK,65s", "KK:0.5,43s"], 6),
        ("Ks Kd 4s 4d", ["QQ,A5s", "AQs,55"], 4),
        ("Ks Kd 4s 4d", ["QQ,A5s", "AsQs,AhQh,AcQc:0.5,55"], 1),
    ],
)
def test_merged_suits_give_an_equilibrium_of_the_tree_of_all_deals(board, ranges, symmetries):
    game = spot(board, ranges, pot=10, stack=15, bets="all-in")
    assert len(game._public.symmetries) == symmetries
    tree = games.ExtensiveGame(Listed(Shove(board, game, 2), pot=10))
    result = games.nash(game, tol=0.005)
    assert result.status == "solved"
    truth = games.check(tree, on_tree(tree, result.solution)).certificate.bound
    assert result.certificate.bound == pytest.approx(truth, abs=1e-8)


def test_merged_suits_on_a_flop_agree_with_no_merging():
    game = spot("Ah 7h 2h", ["KK,65s", "QQ,43s"], pot=10, stack=15, bets="all-in")
    plain = games.RangeGame(Shove("Ah 7h 2h", game, 3))
    merged, full = (games.nash(own, tol=0.02) for own in (game, plain))
    assert game._public.boards.cells < plain._public.boards.cells / 3
    assert merged.solution.payoffs[0] == pytest.approx(full.solution.payoffs[0], abs=0.04)


def test_with_no_chips_left_the_share_is_the_equity():
    board, left = ["Td", "9d", "6h"], [c for c in CARDS if c not in "Td 9d 6h Ad Kd 6s 6c"]
    ranks = [
        [evaluate_cards(*board, *more, *hand) for hand in (("Ad", "Kd"), ("6s", "6c"))]
        for more in combinations(left, 2)
    ]
    equity = np.mean([(a < b) + (a == b) / 2 for a, b in ranks])
    result = games.nash(spot(board, ["AdKd", "6s6c"], stack=0))
    assert result.solution.payoffs[0] == pytest.approx(200 * equity, abs=1e-9)
    assert "OOP expects" in result._view().headline


@pytest.mark.parametrize("board", ["Td 9d 6d 2d", "Ah Kh 2h", "5c 5d 4c 3s", "Ac Kc Qc Jc 9c"])
def test_strengths_are_the_evaluators(board):
    game = spot(board, ["any", "AA"])
    tree = game._public
    for at in np.flatnonzero(tree.boards.possible & (tree.boards.street == tree.last_street))[::37]:
        five = board.split() + [tree.deck[card] for card in tree.boards.cards[at]]
        live = np.flatnonzero(tree.unblocked(0, np.array([at])))
        direct = [evaluate_cards(*five, tree.types[0][h][:2], tree.types[0][h][2:]) for h in live]
        assert len(live) == 1081
        assert np.ptp(game._ranks[0][at, live] + direct) == 0


@pytest.mark.parametrize(
    ("text", "same", "count"),
    [
        ("QQ+", "AA KK QQ", 18),
        ("22-44", "44-22", 18),
        ("ATs+", "AKs,AQs,AJs,ATs", 16),
        ("KJ+", "KJs,KJo,KQs,KQo", 32),
        ("A5s \u2013 A3s", "a3s;a4s;5As", 12),
        ("T9s-76s", "T9s,98s,87s,76s", 16),
        ("A\u2660K\u2665, 10d9d,", "KhAs Td9d", 2),
        ("AKs+", "AKs", 4),
        ("AsQs+, KhTd-Kh9d", "AsKs,AsQs,KhTd,Kh9d", 4),
        ("[50]AA, KK[/50],QQ@25", "AA:.5,KK:.5,QQ:.25", 18),
        ("KQs+,AJs+", "KQs,AJs,AQs,AKs", 16),
        ("AA:0.5,QQ+", "QQ,KK,AA:50%", 18),
        ("any two cards", "22+,A2+,K2+,Q2+,J2+,T2+,92+,82+,72+,62+,52+,42+,32", 1326),
    ],
)
def test_range_notation(text, same, count):
    assert range_of(text) == range_of(same)
    assert len(range_of(text)) == count


def test_a_narrower_entry_overrides_a_wider_one():
    weights = {name_of(hand): w for hand, w in range_of("AhKh:0, AK:0.5, AKs").items()}
    assert set(range_of({"AA": 1e-5, "KK": "0, 55"}).values()) == {1e-5, 0, 1}
    assert (weights["AhKh"], weights["AsKs"], weights["AsKh"]) == (0, 1, 0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"board": "Td 9d 6x"}, 'board: "6x" is not a card'),
        ({"board": "Td 9d Td"}, "Td appears twice"),
        ({"board": "Td 9d"}, "found 2 cards"),
        ({"board": 5}, "text in quotes"),
        ({"pot": 0}, "pot must be"),
        ({"stack": "900"}, "stack must be"),
        ({"ranges": "AA"}, "list of two"),
        ({"ranges": ["AA", "AKx"]}, 'the range of IP: "AKx" is not a hand'),
        ({"ranges": ["AAs", "AA"]}, "not a hand"),
        ({"ranges": ["AKs-Q9s", "AA"]}, "not a hand"),
        ({"ranges": ["AKs-ATo", "AA"]}, "not a hand"),
        ({"ranges": ["KQs:50", "AA"]}, "weight from 0 to 1"),
        ({"ranges": ["KQs:0,75", "AA"]}, "Write 0.75 for the weight"),
        ({"ranges": ["T9s+", "AA"]}, "Write T9s, or a run"),
        ({"ranges": ["QQ+:0.5,KK-JJ", "AA"]}, "different weights"),
        ({"ranges": ["Td9d", "AA"]}, "no hand that the board leaves"),
        ({"ranges": ["AhKh", "AhQh"]}, "never or hardly ever meet"),
        ({"bets": [50]}, 'bets: "50" is not a size'),
        ({"bets": ["2x"]}, "is for raises"),
        ({"bets": ["0.5 pot"]}, "not a size"),
        ({"bets": ["2pot"]}, "not a size"),
        ({"ranges": ["AA@0.5", "KK"]}, "not a hand"),
        ({"ranges": ["AA@0,55", "KK"]}, "not a hand"),
        ({"bets": "33,5%"}, "not a size"),
        ({"raises": ["1x"]}, "not a size"),
        ({"bets": {"flop": ["50%"]}}, "no sizes for the river"),
        ({"bets": {"river": [], "pot": 3}}, '"pot" is not flop'),
        ({"bets": "1%", "raises": ["2x", "1%", "3%"], "max_nodes": 2000}, "betting alone"),
    ],
)
def test_bad_spots_are_named(change, message):
    with pytest.raises(InputError, match=message):
        spot(**change)


def test_a_spot_too_large_for_memory_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr("regretless.games._ranges.game._free", lambda: 10**9)
    game = spot("Td 9d 6h", ["any", "any"])
    with pytest.raises(InputError, match=r"needs about 1\.\d GB of memory, and 1\.0 GB are free"):
        games.nash(game)
    assert "_ranks" not in vars(game)


def test_sizes_follow_the_pot_the_minimum_raise_and_the_stack():
    bets = {"turn": "25%, 80c, 1000%", "river": ["50%"]}
    game = spot("Td 9d 6h Qc", ["AA", "KK"], bets=bets, raises=["1.1x", "3x", "100%"])
    assert "Bets: 100%." in spot(bets="Pot")._notes[0]
    play = games.nash(game, time_limit=0).solution.play
    assert play().actions == ("check", "bet 50", "bet 80", "all-in")
    assert play("bet 50").actions == ("fold", "call", "raise 100", "raise 150", "raise 350")
    assert play("bet 50, raise 350").actions == ("fold", "call", "raise 650", "all-in")
    assert play(["check", "all-in"]).actions == ("fold", "call")
    assert play("Bet 80 > call > 2S").actions == ("check", "bet 180")
    assert play("bet 80 call 2s bet").line == "bet 80 call 2s bet 180"
    for line, message in {
        "bet": 'has "bet" at the start',
        "bet 51": 'has "bet 51" at the start',
        "check check": "stops before a card",
        "check check Qc": 'has "Qc" after "check check"',
        "check check *": "one board at a time",
        "bet 50 fold": "reaches the end",
    }.items():
        with pytest.raises(InputError, match=message):
            play(line)


def test_frequencies_allow_for_the_cards_that_the_other_holds():
    # By hand: the pairs that can meet are AhAd-KK (6) and AsKs-KK (3).
    game = spot(ranges=["AhAd,AsKs", "KK"])
    result = games.nash(game, lock={"": {"AA": "bet", "AKs": "check"}})
    play = result.solution.play()
    assert play.frequencies == pytest.approx({"check": 1 / 3, "bet 200": 2 / 3})
    assert result.solution.play("bet").reached == pytest.approx(2 / 3)
    assert play["AhAd"] == play["AA"] == {"check": 0, "bet 200": 1}


def test_a_best_response_to_a_calling_station():
    # By hand: aces win the pot and a called bet, and the air checks and gets nothing.
    game = spot(ranges=["AA,43s", "KK"])
    response = games.best_response(game, {"check": "check", "bet 200": "call"}).solution
    assert (response.player, response.value) == ("OOP", pytest.approx(0.6 * 400))
    assert response.play()["AA"]["bet 200"] == response.strategy[""]["43s"]["check"] == 1
    with pytest.raises(InputError, match='no strategy for "IP" with "KsKh" after "check"'):
        games.best_response(game, {"bet 200": "call"})


def test_a_lock_on_every_river_and_a_narrower_one_within_it():
    game = spot("Td 9d 6h Qc", ["AA,43s", "KK"])
    lock = {"check check * check": "check", "check check 2s check": {"KsKh": "bet"}}
    result = games.nash(game, lock=lock)
    assert result.solution.play("check check 3s check")["KsKh"]["check"] == 1
    assert result.solution.play("check check 2s check")["KsKh"]["check"] == 0
    assert "not locked" in result.certificate.measure
    assert games.check(game, result, lock=lock)
    other = games.check(game, games.nash(game, time_limit=0), lock=lock, tol=1000)
    assert "differs from the lock" in str(other.findings[0])


@pytest.mark.parametrize(
    ("lock", "message"),
    [
        ({"": {"check": 0.5}}, "add up to 1"),
        ({"": {"check": -1, "bet": 2}}, "0 or more"),
        ({"": "call"}, 'no action "call"'),
        ({"": {"72o": "check"}}, "fixes no play"),
        ({"": {"QQ+": "check", "KK-JJ": "bet"}}, "Keep them apart"),
        ({}, "fixes no play"),
        ([1, 2], "not play in a range game"),
    ],
)
def test_bad_locks_are_named(lock, message):
    with pytest.raises(InputError, match=message):
        games.nash(spot(), lock=lock)


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_saved_solution_verifies_and_can_be_answered(cli, tmp_path, suffix):
    saved, response = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    code, out, _ = cli("solve", RIVER, "--output", saved, "--line", "check")
    assert (code, 'IP after "check"' in out) == (0, True)
    code, out, _ = cli("verify", RIVER, saved, "--line", "bet")
    assert (code, 'IP after "bet 200": fold' in out) == (0, True)
    assert cli("verify", RIVER, saved, "--tol", "0.01")[0] == 1
    assert cli("solve", RIVER, "--against", saved, "--player", "IP", "--output", response)[0] == 0
    assert (
        cli("verify", RIVER, response, "--against", saved, "--player", "IP", "--tol", 0.01)[0] == 0
    )
    assert cli("verify", RIVER, saved, "--against", "uniform", "--player", "IP")[0] == 1


def test_a_solution_with_merged_suits_loads_whole(tmp_path):
    game = spot("Ah 7h 2h 5h", ["KK,65s", "KK:0.5,43s"])
    result = games.nash(game)
    result.solution.save(tmp_path / "a.json")
    loaded = games.RangeEquilibrium.load(tmp_path / "a.json")
    assert list(loaded._rows()) == list(result.solution._rows())
    assert games.check(game, loaded).certificate == result.certificate
    lopsided = spot("Ah 7h 2h 5h", ["KK,65s,6s5s:0.5", "KK:0.5,43s"])
    assert games.best_response(lopsided, loaded, player=0).certificate.bound < 1e-3
    assert "These differ: hands" in str(games.check(spot(), loaded).findings[0])


def test_the_first_saved_format_opens():
    game = spot(
        "Ah 7h 2h 5h", ["KK", "43s"], pot=10, stack=15, bets={"turn": "all-in", "river": []}
    )
    assert games.check(game, games.RangeEquilibrium.load(SAVED))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("weights", "AAAA"),
        ("size", "AAAA"),
        ("owner", ""),
        ("symmetries", [[1, 0]]),
        ("symmetries", [list(range(48)), [2, 0, 1, *range(3, 48)]]),
        ("symmetries", [list(range(48)), [*range(1, 48), 0]]),
        ("holdings", [[[99, 1]], [[2, 3]]]),
        ("menus", []),
        ("types", [[], []]),
    ],
)
def test_a_damaged_solution_is_refused(tmp_path, key, value):
    data = json.loads(SAVED.read_text())
    data["solution"]["packed"][key] = value
    (tmp_path / "a.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match="not a whole saved strategy"):
        games.RangeEquilibrium.load(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[holdem]", "", r"has the line \[holdem\] first"),
        ("pot =", "pots =", '"pots" is not a setting'),
        ("stack = 900", "", 'lacks "stack"'),
        ("200", "2,00", "not valid TOML.*line 3"),
    ],
)
def test_a_bad_file_is_named(tmp_path, old, new, message):
    (tmp_path / "a.toml").write_text(RIVER.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"a.toml: .*{message}"):
        games.read(tmp_path / "a.toml")


def test_a_column_beyond_the_known_ones_is_named_or_refused(tmp_path):
    game, lock = spot("Td 9d 6h Qc", ["AA", "KK"]), tmp_path / "lock.csv"
    lock.write_text("line,hand,action,probability,why\ncheck check *,any,check,1,habit\n")
    assert 'column 5 ("why") is not used' in games.nash(game, lock=lock).notes[-1]
    lock.write_text("line,hand,action,probability,river\ncheck check *,any,check,1,2s\n")
    with pytest.raises(InputError, match="river"):
        games.nash(game, lock=lock)


def test_a_long_run_is_not_undone_by_single_precision():
    for ranges in ["AA,87s,A5s", "KK,QQ"], ["JJ,87s,99", "87s,KQo,KK"]:
        assert games.nash(spot(ranges=ranges), tol=5e-4).status == "solved"


def test_rows_of_one_decision_may_be_spelled_differently_but_not_left_blank(tmp_path):
    game, lock = spot(ranges=["AA", "KK"]), tmp_path / "lock.csv"
    header = "line,hand,action,probability\n"
    lock.write_text(header + "bet 200,KK,fold,0.25\nBet,kk,call,0.75\nbet,JJ,fold,1\n")
    result = games.nash(game, lock=lock)
    assert result.solution.play("bet").frequencies["call"] == pytest.approx(0.75)
    assert result.notes[-1].endswith("IP holds no JJ.")
    lock.write_text(header + "bet,KK,fold,0.25\nbet,,call,0.75\n")
    with pytest.raises(InputError, match=r"row 3.*empty"):
        games.nash(game, lock=lock)


def test_a_saved_solution_that_misreports_itself_fails():
    game = spot(ranges=["AA,87s", "KK"])
    data = games.nash(game).solution.to_dict()
    assert games.check(game, data)
    assert not games.check(game, data | {"payoffs": [150, 50]})
    assert not games.check(game, data | {"play": data["play"] | {"probabilities": [[0.3, 0.7]]}})


def test_a_class_whose_suits_play_differently_is_marked():
    lock = {"": {"AsKs": "bet", "AhKh": "check", "AA": "bet"}}
    classes, hands = games.nash(spot(ranges=["AA,AKs", "KK"]), lock=lock).solution.play()._tables()
    assert [row[0] for row in classes.rows] == ["AA", "AKs*"]
    assert len(hands.rows) == 10


def test_the_page_draws_the_grid(cli, tmp_path):
    assert cli("solve", RIVER, "--report", tmp_path / "a.html")[0] == 0
    page = (tmp_path / "a.html").read_text()
    assert page.count(">72o</text>") == page.count("AKs</text>") == 4
