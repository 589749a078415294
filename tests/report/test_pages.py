"""What the pages about tables say, and the sections that every page has."""

import re
import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from report.cases import audited, page, random_table, words

from regretless import _report, games, planning, sharing
from regretless._core import errors
from regretless._core.certificate import Certificate

SKEWED = games.StrategicGame.zero_sum([[3, 0], [0, 1]], actions=[["a", "b"], ["c", "d"]])
SEXES = games.StrategicGame([[[3, 0], [0, 2]], [[2, 0], [0, 3]]], actions=[["x", "y"]] * 2)


def altered(**changes):
    return page(SKEWED, replace(games.nash(SKEWED), **changes))


def cells(text):
    return re.findall(r'<td class="cell( marked)?"[^>]*>([^<]*)', text)


def test_the_answer_is_given_in_words_and_fractions():
    shown = words(page(SKEWED, games.nash(SKEWED, exact=True)))
    assert (
        "Row mixes a (25.00%) and b (75.00%), and expects a payoff of 0.75 (exactly 3/4)" in shown
    )
    assert "c 1/4 25.00% d 3/4 75.00%" in shown
    assert "Guaranteed: no player can gain anything" in shown


def test_the_certificate_is_whole_and_its_bound_is_rounded_up():
    proof = Certificate("loss", 0.12301, "statistical", confidence=0.95, assumes="fair coins")
    shown = words(altered(certificate=proof, method="guess", seconds=2.5))
    for fact in ("Measure loss", "Bound at most 0.124", "Kind statistical", "Confidence 95%"):
        assert fact in shown
    for fact in ("assumes: fair coins", "Status solved", "Method guess", "Time 2.5 s"):
        assert fact in shown


def test_a_limit_never_looks_like_a_success():
    text = altered(status="limit")
    assert 'class="verdict warning"' in text
    assert "Stopped at a limit Not solved" in words(text)
    assert not re.search("Solved|An (exact )?equilibrium", words(text))


def test_a_regularised_answer_is_not_called_a_plain_equilibrium():
    solution = replace(games.nash(SKEWED).solution, regularized=games.Regularization(0.5, 1.111e-9))
    shown = words(altered(solution=solution))
    assert "softened by a temperature of 0.5" in shown
    assert "There total regret is at most 1.12e-09" in shown


def test_notes_on_reading_are_shown():
    game = random_table(2, 2)
    game._notes = ("Commas were read as decimal points.",)
    assert "How the input was read Commas were read as decimal points." in words(page(game))


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ([], None),
        ([0.0], None),
        ([0.0, 0.0], None),
        ([0.5, 0.0], "0.1 1 exactly 0"),
        ([1.0, 1.0], "logarithmic"),
        (np.geomspace(1, 1e-9, 5000), "each time a better answer was"),
    ],
)
def test_any_history_is_told_honestly(bounds, expected):
    history = tuple((i + 1.0, bound, "m") for i, bound in enumerate(bounds))
    shown = words(altered(_history=history))
    assert expected in shown if expected else "Convergence" not in shown


def test_the_curve_ignores_the_users_plot_settings():
    result = replace(games.nash(SKEWED), _history=((1, 1.0, "m"), (2, 0.1, "m")))
    usual = page(SKEWED, result)
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        assert page(SKEWED, result) == usual


def test_nothing_is_fetched():
    game = random_table(20, 20)
    text = page(game, replace(games.nash(game), _history=((1, 1.0, "m"), (2, 0.1, "m"))))
    targets = re.findall(r'(?:href="|src="|url\(|@import)(.{5})', text)
    assert {target[0] if target[0] == "#" else target for target in targets} == {"#", "data:"}


def test_heat_maps_keep_the_tables_layout_and_outline_equilibria():
    game = games.StrategicGame([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])
    found = cells(page(game, games.pure_nash(game)))
    assert [value for _, value in found] == list("30513501")
    assert [value for marked, value in found if marked] == ["1", "1"]


def test_each_of_three_players_gets_the_rows_of_their_own_map():
    game = random_table(2, 3, 4)
    own_first = [np.moveaxis(table, i, 0).ravel() for i, table in enumerate(game.payoffs)]
    assert [float(value) for _, value in cells(page(game))] == list(np.concatenate(own_first))


@pytest.mark.parametrize("shape", [(1,), (30,), (1, 1), (1, 40), (2,) * 14])
def test_odd_shapes_give_a_page(shape):
    game = games.StrategicGame(np.zeros((len(shape), *shape)))
    assert "Solved" in words(page(game))
    text = re.sub(' data-head="[^"]*"', "", page(game, games.pure_nash(game)))
    assert text.count("<td>0</td></tr>") == np.prod(shape)


def test_a_large_table_shows_its_most_played_actions_and_says_so():
    payoffs = np.zeros((500, 500))
    payoffs[400, 300] = 7
    game = games.StrategicGame([payoffs, payoffs])
    solution = games.Equilibrium(game.players, game.actions, tuple(np.eye(500)[[400, 300]]), (7, 7))
    text = page(game, replace(games.nash(SKEWED), solution=solution))
    assert (" marked", "7") in cells(text)
    assert "Left out: all but 49 of the 250,000 cells" in words(text)
    assert "499 actions never played" in words(text)
    assert "998 more rows" in words(text)
    assert len(text) < 200_000


def test_all_equilibria_are_listed_with_their_components():
    shown = words(page(SEXES, games.all_nash(SEXES)))
    assert "The game has 3 extreme equilibria It has no other" in shown
    assert "x 3/5 60.00% y 2/5 40.00%" in shown
    flat = games.StrategicGame(np.zeros((2, 2, 2)))
    assert "one of 4 corners of component 1" in words(page(flat, games.all_nash(flat)))


def test_a_long_list_says_what_it_leaves_out():
    game = games.StrategicGame([np.eye(6), np.eye(6)])  # One equilibrium per set of actions.
    text = page(game, games.all_nash(game))
    assert "Left out: charts for 33 of the 63 equilibria" in words(text)
    assert '<td data-head="No.">63</td>' in text


def test_an_empty_list_means_none_only_if_it_is_complete():
    result = games.pure_nash(SKEWED)
    assert "The game has no pure equilibrium" in words(page(SKEWED, result))
    cut = replace(result, status="limit", solution=replace(result.solution, complete=False))
    assert "An unfinished list: 0 pure equilibria so far" in words(page(SKEWED, cut))


@pytest.mark.parametrize(
    ("answer", "tone", "expected"),
    [
        ([[0.25, 0.75]] * 2, "good", "Passed: as written"),
        ([[0.25, 0.75], [1, 0]], "bad", 'Row could gain 2.25 by switching to "a".'),
        ([[0.2, 0.2]] * 2, "bad", "No honest bound exists"),
    ],
)
def test_audits(answer, tone, expected):
    text = audited(SKEWED, answer)
    assert f'class="verdict {tone}"' in text
    assert expected in words(text)


def test_a_game_shows_itself():
    assert "<td>x</td><td>3, 2</td><td>0, 0</td>" in SEXES._repr_html_()
    assert "<th>Player 3 gets</th>" in random_table(2, 2, 2)._repr_html_()
    assert "12 information sets" in games.kuhn_poker()._repr_html_()
    assert len(SEXES.plot().axes) == 2


def test_a_missing_extra_is_named(monkeypatch):
    _report.require()
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    with pytest.raises(errors.InputError, match='"report" extra'):
        _report.require()


def test_the_extra_is_imported_only_on_use():
    code = "import sys, regretless._report; print({'jinja2', 'matplotlib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_commands_write_pages(cli, tmp_path):
    game, answer, report = "examples/penalty_kicks.csv", tmp_path / "a.json", tmp_path / "r.html"
    assert cli("solve", game, "--output", answer, "--report", report)[0] == 0
    assert "Kicker mixes left (38.54%)" in words(report.read_text("utf-8"))
    assert cli("verify", game, answer, "--report", report)[0] == 0
    assert "The answer passes the check" in words(report.read_text("utf-8"))


def test_long_labels_that_differ_only_in_the_middle_are_told_apart():
    first, second = (f"{'before ' * 20}{word}{' after' * 20}" for word in ("ALPHA", "BETA"))
    text = page(
        games.StrategicGame.zero_sum([[3, 0], [0, 1]], actions=[[first, second], ["c", "d"]])
    )
    assert "Row mixes …ALPHA… (25.00%) and …BETA… (75.00%)" in words(text)
    assert "…ALPHA… 25.00% …BETA… 75.00%" in words(text)
    matches = pd.DataFrame({"winner": [second] * 3, "loser": [first] * 3})
    assert games.rank(matches)._view().headline == "Nobody beats …BETA…"


def test_a_problem_is_not_shown_as_a_warning():
    mdp = planning.MDP(transitions=[[[1.0]]], rewards=[[1.0]], discount=0.5)
    assert 'class="verdict neutral"' in _report.html(mdp._view())


def test_a_sentence_about_a_table_stands_above_it():
    shown = words(_report.html(sharing.nucleolus("examples/majority.csv")._view()))
    assert "The proof These groups prove it." in shown
