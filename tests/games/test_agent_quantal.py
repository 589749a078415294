import json
import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest

from regretless import InputError, games
from regretless.games._quantal import checker

BEER = "examples/beer_quiche.efg"
PLAYS = "examples/beer_quiche_plays.csv"
DILEMMA = games.StrategicGame([[[3, 0], [4, 1]], [[3, 4], [0, 1]]])
# From gambit-logit 17.0.0b2 on that game: a point of the path, the one for -l 2, and the end.
PATH = "0.018463,0.504616,0.495384,0.495385,0.504615,0.496292,0.503708,0.496323,0.503677\n"
AT_2 = "2.000000,0.988427,0.0115728,0.610035,0.389965,0.148894,0.851106,0.760759,0.239241\n"
END = "NE,1,4.93289e-31,1,7.90134e-11,8.28248e-09,1,1,7.90133e-11\n"
# Ann stays out. Entering by "a" is the smaller mistake, so Bo must believe in it and play "x".
RARE = """EFG 2 R "" { "Ann" "Bo" }
p "" 1 1 "start" { "out" "a" "b" } 0
t "" 1 "" { 10, 0 }
p "" 2 1 "entered" { "x" "y" } 0
t "" 2 "" { 1, 1 }
t "" 3 "" { 1, 0 }
p "" 2 1 "entered" { "x" "y" } 0
t "" 4 "" { 0, 0 }
t "" 5 "" { 0, 5 }
"""


@pytest.fixture
def tree(tmp_path):
    def read(text):
        (path := tmp_path / "tree.efg").write_text(text)
        return games.read(path)

    return read


def audit(game, answer, **terms):
    return games.check(game, answer, question="quantal", agent=True, **terms)


def test_beer_and_quiche_agrees_with_gambit_and_is_shaped_as_for_nash():
    result, nash = games.quantal(BEER, rationality=2, agent=True), games.nash(BEER)
    assert result.status == "solved"
    expected = np.array(AT_2.split(",")[1:], float)
    assert np.ravel(result.solution.strategies) == pytest.approx(expected, abs=1e-6)
    assert result.solution["Bully"]["sees beer"]["fight"] == pytest.approx(0.148894, abs=1e-6)
    for key in ("players", "infosets", "actions"):
        assert result.solution.to_dict()[key] == nash.solution.to_dict()[key]
    assert list(result.to_frame()) == ["player", "infoset", "action", "probability"]
    assert games.check(BEER, result).passed


@pytest.mark.parametrize("rationality", [5, 50, 1000])
def test_beliefs_survive_underflow_and_cannot_be_chosen(tree, rationality):
    game = tree(RARE)
    result = games.quantal(game, rationality=rationality, agent=True)
    belief = 1 / (1 + math.exp(-rationality))  # By hand: "a" pays 1 more than "b".
    x = 1 / (1 + math.exp(-rationality * (belief - 5 * (1 - belief))))
    assert result.status == "solved"
    assert result.solution["Bo"]["entered"]["x"] == pytest.approx(x, abs=1e-12)
    assert audit(game, [[[1, 0, 0]], [[x, 1 - x]]], rationality=rationality)
    for start in ([1, 0, 0], [1, 1e-40, 1e-20]):
        wrong = audit(game, [[start], [[0, 1]]], rationality=rationality)
        assert not wrong
        assert wrong.certificate.bound >= x


def exact_distances(tree, mixes, rationality):
    """The definition, in fractions and 60 digits."""
    chance = [Fraction(p) / sum(map(Fraction, mix)) for mix in mixes for p in mix]
    chance += list(tree.chance.fractions())
    parent, move, size = tree.links.parent, tree.links.move, tree.decisions.moves
    earned, reached = [Fraction(0)] * size, [Fraction(0)] * size
    payoffs = [own.numbers.fractions() * own.sign for own in tree.payoffs]
    for leaf in np.flatnonzero(tree.outcome >= 0):
        path, node = [], leaf
        while node:
            path, node = [*path, move[node]], parent[node]
        reach = math.prod(chance[step] for step in path)
        for step in (step for step in path if step < size):
            earned[step] += reach * payoffs[tree.mover[step]][tree.outcome[leaf]]
            reached[step] += reach
    with localcontext(prec=60):
        worth = [rationality * a / b for a, b in zip(earned, reached, strict=True)]
        odds = [(Decimal(own.numerator) / own.denominator).exp() for own in worth]
        return [
            float(abs(Fraction(odds[m] / sum(odds[span])) - chance[m]))
            for span in tree.decisions.spans()
            for m in range(span.start, span.stop)
        ]


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_covers_the_exact_distance_closely(seed):
    game, rng = games.read(BEER) if seed % 2 else games.kuhn_poker(), np.random.default_rng(seed)
    solution = games.quantal(game, rationality=2, agent=True).solution
    mixes = [mix for own in solution.strategies for mix in own]
    if seed > 1:
        mixes = [rng.dirichlet(np.ones(mix.size)) for mix in mixes]
    bounds = np.concatenate([own.distances for own in checker.responses(game, mixes, 2)])
    exact = np.array(exact_distances(game._tree, mixes, 2))
    assert (exact <= bounds).all()
    assert (bounds <= exact + 1e-11).all()


def test_sets_with_no_choice_or_no_chance(tree):
    game = tree(
        'EFG 2 R "" { "A" "B" }\nc "" 1 "" { "l" 1 "r" 0 } 0\np "" 2 1 "forced" { "on" } 0\n'
        'p "" 1 1 "seen" { "a" "b" } 0\nt "" 1 "" { 1, 0 }\nt "" 2 "" { 0, 0 }\n'
        'p "" 1 2 "never" { "a" "b" } 0\nt "" 1 "" { 1, 0 }\nt "" 2 "" { 0, 0 }\n'
    )
    result = games.quantal(game, observed={"A": {"seen": [30, 10]}}, agent=True)
    assert result.status == "solved"
    assert result.solution.rationality == pytest.approx(math.log(3))
    assert result.solution["A"]["never"] == {"a": 0.5, "b": 0.5}
    bare = tree('EFG 2 R "" { "A" }\nt "" 1 "" { 7 }\n')
    assert games.quantal(bare, rationality=1, agent=True).solution.payoffs == (7,)


def test_a_multiple_fork_is_crossed():
    """A battle of the sexes played twice forks in all five stage games at once."""

    class Twice:
        def start(self):
            return ()

        def actions(self, state):
            return 0, 1

        def after(self, state, action):
            return *state, action

        def player(self, state):
            return len(state) % 2 if len(state) < 4 else None

        def information(self, state):
            return state[: len(state) // 2 * 2]

        def payoffs(self, state):
            return stage[state[:2]] + stage[state[2:]]

    stage = np.array([[(0, 0), (1, 3)], [(3, 1), (0, 0)]])
    result = games.quantal(games.ExtensiveGame(Twice()), rationality=5, agent=True)
    assert result.status == "solved"
    for first, second in np.reshape(result.solution.strategies, (-1, 2)):
        assert math.log(first / second) == pytest.approx(5 * (second - 3 * first))


def test_the_fit_agrees_with_gambit():
    solution = games.quantal(BEER, observed=PLAYS, agent=True).solution
    # From pygambit 17.0.0b2: qre.logit_estimate(counts, local_max=True).
    assert (solution.rationality, solution.log_likelihood) == pytest.approx(
        (1.74765, -73.0251), 1e-5
    )
    counts = np.ravel(solution.observed)
    for end in solution.interval:
        there = np.ravel(games.quantal(BEER, rationality=end, agent=True).solution.strategies)
        assert 2 * (solution.log_likelihood - counts @ np.log(there)) == pytest.approx(3.841459)


@pytest.mark.parametrize(("confidence", "quantile"), [(0.95, 3.841459), (0.99, 6.634897)])
def test_the_interval_of_a_dominant_action_is_the_binomial_one(confidence, quantile):
    solution = games.quantal(DILEMMA, observed=[10, 30], confidence=confidence).solution
    assert solution.interval[0] < math.log(3) < solution.interval[1]
    for end in solution.interval:
        fit = -10 * math.log1p(math.exp(end)) - 30 * math.log1p(math.exp(-end))
        assert 2 * (10 * math.log(0.25) + 30 * math.log(0.75) - fit) == pytest.approx(quantile)


def test_intervals_that_are_open_or_absent():
    sure = games.quantal(DILEMMA, observed=[0, 9]).solution
    # By hand: nine such choices are rejected where p ** 9 < exp(-3.84 / 2).
    assert sure.interval == (pytest.approx(-math.log(math.expm1(3.841459 / 18))), math.inf)
    assert sure.to_dict()["interval"][1] is None
    pennies = games.StrategicGame.zero_sum([[1, -1], [-1, 1]])
    assert games.quantal(pennies, observed=[[3, 7], [5, 5]]).solution.interval == (0, math.inf)
    assert games.quantal(DILEMMA, observed=[0.25, 0.75]).solution.interval is None


def test_two_peaks_leave_a_gap():
    """The row player's first action rises above 80% and returns to a half, passing 65% twice."""
    game = games.StrategicGame([[[9, 0], [0, 1]], [[0, 1], [1, 0]]])
    result = games.quantal(game, observed=[[130, 70], None])
    ((low, high),) = result.solution.gaps
    assert result.solution.interval[0] < low < high < result.solution.interval[1] < math.inf
    assert games.quantal(game, rationality=(low * high) ** 0.5).solution.strategies[0][0] > 0.75
    assert "except" in repr(result)


def test_verify_reads_gambits_lines(cli, tmp_path):
    def verify(text, *flags):
        (path := tmp_path / "logit.txt").write_text(text)
        return cli("verify", BEER, path, "--concept", "quantal", *flags)

    assert verify(AT_2, "--agent")[0] == 0
    assert verify(PATH + AT_2 + END, "--agent")[0] == 0
    assert verify(AT_2 + PATH, "--agent", "--rationality", 2)[0] == 0
    assert verify(AT_2.replace("2.0", "2.1"), "--agent")[0] == 1
    assert verify(AT_2.replace("0.610035,0.389965", "0.610135,0.389865"), "--agent")[0] == 1
    code, out, _ = verify(AT_2)
    assert code == 1
    assert "--agent" in out


def test_a_rounded_point_of_another_branch_passes_with_a_remark():
    game = games.StrategicGame([np.eye(2)] * 2)
    mix = [0.9293, 0.0707]  # By iterating p = 1 / (1 + exp(3 - 6 p)).
    found = audit(game, [mix, mix], rationality=3, decimals=4)
    assert found.passed
    assert "principal branch" in found.findings[-1].message
    assert not audit(game, [[0.9295, 0.0705]] * 2, rationality=3, decimals=4)


def test_a_saved_fit_verifies_and_an_altered_one_does_not(cli, tmp_path):
    flags, saved = ["--concept", "quantal", "--observed", PLAYS], tmp_path / "fit.json"
    assert "--agent" in cli("solve", BEER, *flags)[2]
    assert cli("solve", BEER, *flags, "--agent", "--output", saved)[0] == 0
    assert cli("verify", BEER, saved, "--observed", PLAYS)[0] == 0
    data = json.loads(saved.read_text())
    data["solution"]["strategies"][1][1] = [0.5, 0.5]
    saved.write_text(json.dumps(data))
    code, out, _ = cli("verify", BEER, saved)
    assert code == 1
    assert '"sees quiche"' in out


def test_max_cells_is_obeyed():
    with pytest.raises(InputError, match="max_cells"):
        games.quantal(BEER, rationality=1, max_cells=15)
    result = games.quantal(BEER, rationality=1, max_cells=16)
    assert games.check(BEER, result, max_cells=16)
    with pytest.raises(InputError, match="max_cells"):
        games.check(BEER, result, max_cells=15)


def test_every_tree_of_the_catalogue_is_solved(data):
    listed = json.loads((data / "gambit/expected.json").read_text())["games"]
    paths = [own["path"] for own in listed if own["form"] == "efg" and own.get("perfect_recall")]
    assert paths
    for path in paths:
        game = games.read(data / "gambit" / path)
        widest = max(own.spread for own in game._tree.payoffs) or 1
        assert games.quantal(game, rationality=20 / widest, agent=True).status == "solved", path
