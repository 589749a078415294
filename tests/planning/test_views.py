"""Problems in a notebook, and solutions by label."""

import pytest

from regretless import markets, planning

SHOP = planning.MDP([[[1.0]] * 2], [[0, 1]], discount=0.5, states=["open"], actions=["a", "b"])
FAULTS = planning.SearchProblem([[0], [1]], hypotheses=["leak", "clog"], tests=["listen"])
ROOT = markets.ConcaveValue.power([3])


@pytest.mark.parametrize(
    ("problem", "text"),
    [
        (SHOP, "<td>open</td><td>b</td>"),
        (FAULTS, "<td>clog</td>"),
        (planning.Simulator(print, ["wait"]), "wait"),
        (markets.AuctionLog([70], [2]), "<td>70</td>"),
        (markets.Claim("exists x", bool), "verifier"),
        (ROOT, "power 0.5"),
    ],
)
def test_a_problem_shows_itself(problem, text):
    assert text in problem._repr_html_()


@pytest.mark.parametrize(
    ("ask", "label", "entry"),
    [
        (lambda: planning.optimal_policy(SHOP), "open", "b"),
        (lambda: planning.advise(SHOP, [[1, 0]], 1), "open", "b"),
        (lambda: planning.worst_case_policy(SHOP, angle=0), "open", {"a": 0, "b": 1}),
        (lambda: planning.adaptive_search(FAULTS), "clog", (("listen", "1"),)),
        (lambda: planning.rollout(SHOP, {"open": "a"}, "open", runs=2), "b", 1),
        (lambda: markets.clear_goods({"Ann": ROOT}, [4]), "Ann", pytest.approx([4])),
    ],
)
def test_a_solution_is_looked_up_by_label(ask, label, entry):
    solution = ask().solution
    assert solution[label] == entry
    with pytest.raises(KeyError, match=label):
        solution["nobody"]


def test_states_may_be_named_like_the_keys_of_a_result():
    names = ["question", "solution"]
    mdp = planning.MDP([[[1, 0]], [[0, 1]]], [[1], [1]], discount=0.5, states=names, actions=["go"])
    assert planning.check(mdp, dict.fromkeys(names, "go"))
    assert planning.check(mdp, dict.fromkeys(names, "go"), angle=10)
