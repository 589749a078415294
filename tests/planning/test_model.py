"""Every layout gives the same model, and errors speak the user's names."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from regretless import InputError
from regretless.planning import MDP, optimal_policy, read

CHANCES = np.array([[[0.5, 0.5], [0, 1]], [[0, 1], [0, 0]]])
REWARDS = np.array([[5.0, 10], [-1, 0]])
HEADER = "state,action,next_state,probability,reward\n"


@pytest.fixture
def table(tmp_path):
    def write(text, **options):
        (tmp_path / "m.csv").write_text(text)
        return read(tmp_path / "m.csv", **options)

    return write


@pytest.mark.parametrize(
    ("transitions", "rewards", "options"),
    [
        (CHANCES, REWARDS, {}),
        (CHANCES, np.repeat(REWARDS[:, :, None], 2, axis=2), {}),
        ([[[0.5, 0.5], [0, 1]], [[0, 1]]], [[5, 10], [-1]], {}),
        ([[[0.5, 0.5], [0, 1]], [[0, 1], [1, 0]]], [[5, 10], [-1, -np.inf]], {}),
        (sparse.coo_array(CHANCES.reshape(4, 2)), REWARDS.ravel(), {}),
        ([sparse.csr_matrix(CHANCES[:, a]) for a in range(2)], REWARDS, {}),
        ([[0, 1], [0, 1], [0.5, 0.5]], [-1, 10, 5], {"pairs": ([1, 0, 0], [0, 1, 0])}),
        (
            {0: {"a": {0: 0.5, 1: 0.5}, "b": {1: 1}}, 1: {"a": {1: 1}}},
            {0: {"a": {0: 4, 1: 6}, "b": 10}, 1: {"a": -1}},
            {},
        ),
    ],
)
def test_putermans_two_states_in_every_layout(transitions, rewards, options):
    found = optimal_policy(MDP(transitions, rewards, discount=0.95, **options)).solution
    assert found.values == pytest.approx([-60 / 7, -20])


def test_sparse_stays_sparse_and_is_copied():
    given = sparse.eye_array(200_000, format="csr")
    mdp = MDP(given, np.ones(200_000), discount=0.5)
    given.data[:] = 7
    assert mdp.transitions.sum() == mdp.transitions.nnz == 200_000


def test_thirds_are_rescaled_with_a_notice(table):
    mdp = table(HEADER + "".join(f"a,go,{s},0.333,3\n" for s in "abc") + "b\nc\n")
    assert '"a", action "go" add up to 0.999' in mdp.notes[0]
    assert optimal_policy(mdp).solution.values[0] == pytest.approx(4.5)


def test_a_frame_with_costs_and_a_last_move():
    frame = pd.DataFrame(
        {"State": [1, 2], "Action": "go", "Next state": [2.0, 1.0], "Cost": [3, 4], "done": [0, 1]}
    )
    mdp = read(frame)
    assert mdp.cost
    assert optimal_policy(mdp).solution.values == pytest.approx([7, 4, 0])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (
            "worn,fix,worn,0.5,1\nworn,fix,worn,0.4,1",
            {},
            'rows 2-3: .*"worn", action "fix" .* 0.9,',
        ),
        ("worn,fix,worn,0.994,1", {}, "add up to 0.994"),
        ("worn,fix,nwe,1,1", {}, 'row 2: .* leads to "nwe", which has no actions'),
        ("a,go,a,1.5,1\na,go,b,-0.5,1\nb", {}, 'next state "b" is -0.5'),
        ("a,go,a,1,1", {"discount": 1.5}, "discount must be .* not 1.5"),
        ("a,go,a,1,1", {"discount": 0.5, "average": True}, "Choose one"),
        ("a,go,a,1,1", {"terminal": "z"}, '"z" is not one of: "a"'),
        ("a,go,a,1,1\n,go,a,1,1", {}, "row 3, column 1"),
    ],
)
def test_errors_name_the_place(table, rows, options, message):
    with pytest.raises(InputError, match=message):
        table(HEADER + rows, **options)
