"""The game, its checker and the bracket."""

import itertools
import json
import runpy
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from regretless._core.errors import InputError
from regretless.markets import (
    Claim,
    ClaimRules,
    ClaimTranscript,
    best_claim_move,
    check,
    claim_bracket,
    play_claim,
)

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "open_claims.py"))
first, outbid, random_board = EXAMPLE["first"], EXAMPLE["outbid"], EXAMPLE["random_board"]
LARGEST = Claim("exists x forall y", lambda x, y: x >= y, name="largest")
FORMAT_1 = Path(__file__).with_name("claim_transcript_format_1.json").read_text()


def table_claim(rng):
    """A random claim on domains of three, and its truth by reducing the whole table."""
    words = rng.choice(["exists", "forall"], rng.integers(1, 5))
    truth = table = rng.random((3,) * len(words)) < rng.uniform(0.2, 0.8)
    for word in words[::-1]:
        truth = truth.any(-1) if word == "exists" else truth.all(-1)
    text = " ".join(f"{word} v{i}" for i, word in enumerate(words))
    domains = {f"v{i}": range(3) for i in range(len(words))}
    return Claim(text, lambda *at: table[at], domains=domains), bool(truth)


def scripted(sets):
    return lambda turn: sets[len(turn.moves)]


@pytest.mark.parametrize("cap", [1, 3])
def test_best_play_gives_the_truth_against_every_opponent(cap):
    rng, rules = np.random.default_rng(cap), ClaimRules(max_set=cap)
    subsets = [s for size in range(1, cap + 1) for s in itertools.combinations(range(3), size)]
    for _ in range(60):
        claim, truth = table_claim(rng)
        right = "verifier" if truth else "falsifier"
        assert play_claim(claim, best_claim_move, best_claim_move, rules=rules).winner == right
        theirs = [(word == "exists") != truth for word, _ in claim.quantifiers]
        for sets in itertools.product(*(subsets if own else [None] for own in theirs)):
            players = (best_claim_move, scripted(sets))[:: 1 if truth else -1]
            assert play_claim(claim, *players, rules=rules).winner == right


def test_negation_pays_the_rest_and_larger_sets_never_hurt():
    rng = np.random.default_rng(0)
    for _ in range(300):
        claim, _ = table_claim(rng)
        sets = [np.flatnonzero(rng.random(3) < 0.6) for _ in claim.quantifiers]
        game, mirror = (play_claim(c, scripted(sets), scripted(sets)) for c in (claim, ~claim))
        assert {game.winner, mirror.winner} == {"verifier", "falsifier"}
        assert check(claim, game)
        assert check(~claim, mirror)
        assert not check(claim, replace(game, winner=mirror.winner))
        players = (first(3), scripted(sets))[:: 1 if game.winner == "verifier" else -1]
        assert play_claim(claim, *players).winner == game.winner


def test_the_falsifier_beats_any_candidate_for_largest_number():
    for count in (1, 7, 1000):
        assert play_claim(LARGEST, first(count), outbid).winner == "falsifier"


def test_a_cap_can_make_a_true_claim_lose():
    domains = {"x": range(2), "y": range(2), "z": range(4)}
    claim = Claim("∀x ∀y ∃z", lambda x, y, z: z == 2 * x + y, domains=domains)
    games = (
        play_claim(claim, best_claim_move, first(2), rules=ClaimRules(max_set=n)) for n in (2, 4)
    )
    assert [game.winner for game in games] == ["falsifier", "verifier"]


@pytest.mark.parametrize(
    ("strategy", "reason"),
    [
        (lambda turn: 1 / 0, "ZeroDivisionError"),
        (lambda turn: itertools.count(), "more than 1,000"),
        (lambda turn: [-1], "bad number"),
        (lambda turn: [0.5], "bad number"),
        (lambda turn: 3, "in place of a list"),
        (lambda turn: [5], "outside the domain"),
        (lambda turn: None, "deadline"),
    ],
)
def test_a_faulty_move_forfeits_and_is_named(strategy, reason):
    claim = Claim("exists x forall y", lambda x, y: True, domains={"x": range(3)})
    game = play_claim(claim, strategy, first(1))
    assert game.winner == "falsifier"
    assert reason in game.fault
    assert check(claim, game)


def test_a_strategy_that_hangs_runs_out_of_time():
    release = threading.Event()
    game = play_claim(
        LARGEST, lambda turn: release.wait(), outbid, rules=ClaimRules(max_seconds=0.01)
    )
    release.set()
    assert "took more than" in game.fault
    assert play_claim(LARGEST, outbid, outbid, rules=ClaimRules(max_seconds=60)).fault is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"winner": "falsifier"', '"winner": "verifier"'),
        ('"winner": "falsifier"', '"winner": "nobody"'),
        (", [[1, 2], false]", ""),
        ("[[1, 2], false]", "[[0, 2], false]"),
        ("[[1, 2], false]", "[[1, 3], false]"),
        ("2]", "1]"),
        ('"max_set": null', '"max_set": 1'),
        ('"max_set": null', '"max_set": 5000'),
        ('"passes": 0', '"passes": 11'),
        ('"fault": null', '"fault": "late"'),
        ('"variable": "y"', '"variable": "z"'),
        ('"largest"', '"other"'),
    ],
)
def test_the_checker_refuses_an_altered_transcript(tmp_path, old, new):
    (tmp_path / "game.json").write_text(FORMAT_1.replace(old, new))
    assert not check(LARGEST, tmp_path / "game.json")


def test_format_1_is_written_and_read(tmp_path):
    path, game = tmp_path / "game.json", play_claim(LARGEST, first(2), outbid)
    game.save(path)
    assert json.loads(path.read_text()) == json.loads(FORMAT_1)
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_text(FORMAT_1, encoding, newline="\r\n")
        assert ClaimTranscript.load(path) == game
    path.write_text(FORMAT_1.replace('"moves"', '"m"'))
    with pytest.raises(InputError, match="damaged"):
        ClaimTranscript.load(path)


@pytest.mark.parametrize(
    ("m", "rates"),
    [
        (1, (0.3679, 0.2123, 0.1950)),
        (10, (0.4866, 0.3004, 0.2779)),
        (100, (0.5025, 0.3130, 0.2898)),
    ],
)
def test_win_rates_on_the_random_board(m, rates):
    rng, games = np.random.default_rng(m), 2000
    worlds = [random_board(rng) for _ in range(games)]
    for k, rate in zip((1, 10, 100), rates, strict=True):
        wins = sum(play_claim(w, first(m), first(k + 1)).winner == "verifier" for w in worlds)
        assert abs(wins / games - rate) < 3 * (rate * (1 - rate) / games) ** 0.5


def coins(rng):
    heads = rng.random((2, 2)) < 0.5
    return Claim("exists x forall y", lambda x, y: heads[x, y], domains={"x": [0, 1], "y": [0, 1]})


def test_finite_domains_give_an_unconditional_bracket():
    # By hand: one row is all heads with chance 1/4, some row with 7/16, some first cell with 3/4.
    weak = claim_bracket(coins, first(1), first(1)).solution
    assert 0.19 < weak.interval[0] < 1 / 4
    assert 3 / 4 < weak.interval[1] < 0.81
    assert not weak.pool_only
    strong = claim_bracket(coins, first(2), first(2)).solution
    assert 0.37 < strong.interval[0] < 7 / 16 < strong.interval[1] < 0.51


def test_a_pool_is_named_in_the_certificate():
    rivals = {"rival_verifiers": [first(9)], "rival_falsifiers": [first(2)]}
    result = claim_bracket(lambda rng: LARGEST, first(5), first(1), runs=10, **rivals)
    assert result.solution.interval[0] == pytest.approx(0.025**0.1)  # Although the claim is false.
    assert result.solution.pool_only
    assert "for them only" in result.certificate.assumes


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Claim("some x", bool), "Cannot read"),
        (lambda: Claim("exists x forall x", bool), "twice"),
        (lambda: Claim("exists x", bool, domains={"y": [1]}), "variables are"),
        (lambda: play_claim(Claim("exists x", lambda x: None), outbid, outbid), "True or False"),
        (lambda: play_claim(Claim("exists x", lambda: True), outbid, outbid), "one number"),
        (lambda: play_claim(LARGEST, outbid, outbid, rules=ClaimRules(max_set=1001)), "max_calls"),
        (lambda: claim_bracket(random_board, first(1), first(1)), "Give rival_falsifiers"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_example_runs(capsys):
    EXAMPLE["main"]()
    printed = capsys.readouterr().out
    assert "Prices: 0.6 0.75 0.84 0.8786" in printed
    lower, _, upper = printed.split("rivals: ")[1].split()[:3]
    assert float(lower) < 0.2886 < float(upper.rstrip("."))


def test_a_time_limit_leaves_a_bracket_that_holds():
    seen = []
    result = claim_bracket(
        coins, first(2), first(2), runs=10**9, time_limit=0.3, progress=seen.append
    )
    low, high = result.solution.interval
    assert (result.status, seen[0].method) == ("limit", "strategy_bracket")
    assert low < 7 / 16 < high
    assert claim_bracket(coins, first(2), first(2), time_limit=0).solution.interval == (0, 1)
