import json
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

from regretless import games
from regretless._core.errors import InputError
from regretless.games._sinks.checker import better_responses, limit
from regretless.games._sinks.methods import sparse_lu

COORDINATION = games.StrategicGame([[[2, 0], [0, 1]]] * 2, actions=[["A", "B"]] * 2)
SHAPES = [(3, 3), (4, 4), (2, 2, 2), (3, 3, 2), (2, 2, 2, 2), (2, 2, 2, 2, 2)]


def chain(payoffs, epsilon):
    """The transition matrix in fractions, straight from the definition."""
    shape = payoffs[0].shape
    profiles = list(product(*map(range, shape)))
    matrix = np.full((len(profiles),) * 2, Fraction(0))
    for k, here in enumerate(profiles):
        gains = {}
        for i, table in enumerate(payoffs):
            for action in set(range(shape[i])) - {here[i]}:
                there = (*here[:i], action, *here[i + 1 :])
                if table[there] >= table[here]:
                    gains[profiles.index(there)] = Fraction(int(table[there] - table[here]))
        rest = 1 - epsilon * list(gains.values()).count(0)
        for there, gain in gains.items():
            matrix[k, there] = rest * gain / sum(gains.values()) if gain else epsilon
        matrix[k, k] = 1 - matrix[k].sum()
    return matrix


def closed_sets(matrix):
    reach = (matrix > 0) | np.eye(len(matrix), dtype=bool)
    for _ in range(8):
        reach = reach @ reach
    return sorted({tuple(np.flatnonzero(r)) for k, r in enumerate(reach) if reach[r, k].all()})


def exact_solve(matrix, vector):
    def convert(array):
        return fmpq_mat([[fmpq(*Fraction(x).as_integer_ratio()) for x in row] for row in array])

    found = convert(matrix).solve(convert([[x] for x in vector]))
    return np.array([Fraction(int(x.p), int(x.q)) for x in found.entries()])


def exact_limit(payoffs):
    matrix = chain(payoffs, Fraction(1, 10**40))
    sinks = closed_sets(matrix)
    mass = np.full(len(matrix), Fraction(1, len(matrix)))
    if rest := sorted(set(range(len(matrix))).difference(*sinks)):
        system = np.eye(len(rest), dtype=object) - matrix[np.ix_(rest, rest)].T
        mass = mass + exact_solve(system, mass[rest]) @ matrix[rest]
    earned = []
    for sink in map(list, sinks):
        system = np.eye(len(sink), dtype=object) - matrix[np.ix_(sink, sink)].T
        system[0] = 1
        shares = exact_solve(system, [1] + [0] * (len(sink) - 1)).astype(float)
        earned.append([shares @ table.ravel()[sink] for table in payoffs])
    return sinks, [mass[list(sink)].sum() for sink in sinks], earned


def games_with_several_sinks(shape, count, values=4):
    rng = np.random.default_rng(sum(shape))
    while count:
        payoffs = rng.integers(values, size=(len(shape), *shape))
        if len(better_responses(games.StrategicGame(payoffs)).sinks) > 1:
            count -= 1
            yield payoffs


def test_coordination_by_hand():
    found = games.sink(COORDINATION).solution
    assert [found.profiles(k) for k in (0, 1)] == [[("A", "A")], [("B", "B")]]
    assert found.probabilities == pytest.approx([7 / 12, 5 / 12])
    assert (found["A", "A"], found["A", "B"]) == (pytest.approx(7 / 12), 0)
    assert found.payoffs == pytest.approx([19 / 12] * 2)


@pytest.mark.parametrize("method", ["krylov", "sparse_lu"])
@pytest.mark.parametrize("shape", SHAPES)
def test_ties_agree_with_an_exact_solve_at_a_tiny_epsilon(shape, method):
    for payoffs in games_with_several_sinks(shape, 12):
        sinks, chances, earned = exact_limit(payoffs)
        result = games.sink(games.StrategicGame(payoffs), method=method)
        found = result.solution
        assert [tuple(np.ravel_multi_index(own.T, shape)) for own in found.sinks] == sinks
        error = sum(abs(Fraction(p) - q) for p, q in zip(found.probabilities, chances, strict=True))
        assert error <= result.certificate.bound < 1e-9
        assert found.sink_payoffs == pytest.approx(np.array(earned))


@pytest.mark.parametrize("shape", SHAPES)
def test_payoffs_within_a_sink_that_has_ties(shape):
    rng = np.random.default_rng(0)
    for _ in range(10):
        payoffs = rng.integers(3, size=(len(shape), *shape))
        found = games.sink(games.StrategicGame(payoffs)).solution
        assert found.sink_payoffs == pytest.approx(np.array(exact_limit(payoffs)[2]))


def test_agrees_with_simulating_the_chain():
    rng = np.random.default_rng(1)
    for payoffs in games_with_several_sinks((3, 3, 2), 3, values=6):
        matrix = chain(payoffs, Fraction(1, 200))
        sinks, edges = closed_sets(matrix), matrix.astype(float).cumsum(axis=1)
        ended = np.isin(np.arange(len(matrix)), np.concatenate(sinks))
        at = rng.integers(len(matrix), size=10_000)
        while (going := np.flatnonzero(~ended[at])).size:
            at[going] = (edges[at[going]] > rng.random((going.size, 1))).argmax(axis=1)
        found = games.sink(games.StrategicGame(payoffs)).solution
        assert found.probabilities == pytest.approx(
            [np.isin(at, s).mean() for s in sinks], abs=0.02
        )


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_scale_changes_nothing(scale):
    for payoffs in games_with_several_sinks((3, 3, 2), 5):
        plain, scaled = (games.sink(games.StrategicGame(own)) for own in (payoffs, payoffs * scale))
        assert scaled.solution.probabilities == pytest.approx(plain.solution.probabilities)


def test_payoffs_that_floats_cannot_tell_apart_are_no_tie():
    game = games.StrategicGame([["1", "1.000000000000000000001", "0"]])
    assert games.sink(game).solution.profiles(0) == [("2",)]


@pytest.mark.parametrize("noise", [1e-6, 1e-2, 10])
def test_the_bound_covers_a_wrong_witness(noise):
    rng = np.random.default_rng(2)

    def wrong(matrix, given):
        return sparse_lu(matrix, given) * (1 + noise * rng.normal(size=given.size))

    for payoffs in games_with_several_sinks((2, 2, 2, 2), 20, values=3):
        game = games.StrategicGame(payoffs)
        found = limit(game, better_responses(game), np.full(16, 1 / 16), wrong)
        truth = np.array(exact_limit(payoffs)[1], float)
        assert np.abs(found.probabilities - truth).sum() <= found.error


def test_a_time_limit_keeps_the_sinks_and_an_honest_bound():
    result = games.sink(COORDINATION, time_limit=0)
    assert (result.status, len(result.solution.sinks)) == ("limit", 2)
    assert (
        np.abs(result.solution.probabilities - [7 / 12, 5 / 12]).sum() <= result.certificate.bound
    )


def test_a_large_game_uses_the_iteration():
    game = games.StrategicGame([np.random.default_rng(0).random((12,) * 3)] * 3)
    result, direct = games.sink(game), games.sink(game, method="sparse_lu")
    assert (result.status, result.method) == ("solved", "krylov")
    assert result.solution.probabilities == pytest.approx(direct.solution.probabilities)


@pytest.mark.parametrize(
    ("answer", "finding"),
    [
        ({("A", "A"): 0.5, ("B", "B"): 0.5}, "with probability 0.583333333, not 0.5"),
        ({("A", "A"): 1}, "is missing"),
        ({("A", "B"): 0.5, ("B", "B"): 0.5}, "is in no sink"),
        ({("A", "A"): np.nan, ("B", "B"): 0.5}, "not a probability"),
        ({"sinks": [[["A", "A"], ["B", "B"]]], "probabilities": [1]}, "different sinks"),
    ],
)
def test_check_refuses_wrong_answers(answer, finding):
    audit = games.check(COORDINATION, answer, question="sink")
    assert not audit.passed
    assert finding in " ".join(map(str, audit.findings))


def test_check_uses_the_answers_prior_unless_given_one():
    result = games.sink(COORDINATION, prior={("A", "B"): 1})
    assert games.check(COORDINATION, result)
    assert not games.check(COORDINATION, result, prior={("B", "B"): 1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": [0.5, 0.5]}, "has shape"),
        ({"prior": [[0.5, 0.6], [0, 0]]}, "add up to 1.1"),
        ({"prior": {("A", "C"): 1}}, 'no action "C"'),
        ({"max_moves": 3}, "has 4 moves"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        games.sink(COORDINATION, **options)


@pytest.mark.parametrize("name", ["answer.json", "answer.csv"])
def test_command_line_round_trip(cli, tmp_path, name):
    game, answer, prior = "examples/standards.csv", tmp_path / name, tmp_path / "prior.csv"
    prior.write_text("Shop;Maker;Probability\nold;old;0,25\nred;blue;0,75\n")
    flags = ["--concept", "sink", "--prior", prior]
    page = tmp_path / "page.html"
    code, out, _ = cli("solve", game, *flags, "--json", "--output", answer, "--report", page)
    assert code == 0
    assert json.loads(out)["solution"]["probabilities"] == pytest.approx([0.25, 0.75])
    assert "Play ends in one of 2 sinks" in page.read_text("utf-8")
    assert cli("verify", game, answer, *flags)[0] == 0
    prior.write_text("Maker,Shop,probability\nold,old,1\n")
    assert cli("verify", game, answer, *flags)[0] == 1


def test_verify_allows_for_rounding_but_not_for_half_a_sink(cli, tmp_path):
    answer = tmp_path / "answer.csv"
    command = ["verify", "examples/standards.csv", answer, "--concept", "sink"]
    answer.write_text("Maker,Shop,probability\nold,old,13.1%\nred,blue,86.9%\n")
    assert cli(*command)[0] == 0
    answer.write_text("sink,Maker,Shop,probability\n1,old,old,13.1%\n2,red,blue,86.9%\n")
    code, out, _ = cli(*command)
    assert (code, "also holds" in out) == (1, True)
