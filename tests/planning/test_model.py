"""Every layout gives the same model, and errors speak the user's names."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from regretless import InputError
from regretless.planning import MDP, check, from_gymnasium, optimal_policy, read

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


@pytest.mark.parametrize(
    ("chances", "rescaled"),
    [
        ("0.333 0.333 0.333", True),
        ("0.167 0.167 0.667", True),
        ("0.063 0.938", True),
        ("33.3% 33.3% 33.3%", True),
        ("0.333 0.667 0.0000123", True),
        ("0.3333333 0.6666666", True),
        ("0.996", False),
        ("0.9999", False),
        ("0.5 0.496", False),
        ("0.5 0.499", False),
        ("0.99 0.006", False),
        ("0.3330 0.3330 0.3330", False),
        ("0.25 0.25 0.25 0.247", False),
    ],
)
def test_only_what_rounding_explains_is_rescaled(table, chances, rescaled):
    rows = "".join(f"a,go,s{i},{p},1\ns{i}\n" for i, p in enumerate(chances.split()))
    if rescaled:
        assert "rescaled" in table(HEADER + rows).notes[-1]
    else:
        with pytest.raises(InputError, match="add up to"):
            table(HEADER + rows)


def test_arrays_are_held_to_their_digits_too():
    thirds = np.full((3, 1, 3), 1 / 3)
    for rounded in thirds.astype(np.float32), thirds.round(3), thirds.round(3).astype(np.float32):
        assert MDP(rounded, np.ones(3)).transitions.sum() == pytest.approx(3, abs=1e-12)
    with pytest.raises(InputError, match=r"add up to 0\.996"):
        MDP([[[0.996], [1.0]]], [[1.1, 1.0]])


@pytest.mark.parametrize("cost", [False, True])
@pytest.mark.parametrize(("goal", "value"), [({}, 4), ({"discount": 0.5}, 1.5)])
def test_terminal_states_keep_their_values(goal, value, cost):
    moves = [[[1, 0, 0]], [[0, 1, 0]], [[0.25, 0.75, 0]]]
    mdp = MDP(moves, [0, 0, -1], terminal={0: 20, 1: 0}, cost=cost, **goal)
    result = optimal_policy(mdp)
    assert result.solution.values == pytest.approx([20, 0, value], abs=1e-6)
    assert check(mdp, result.to_dict()).passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terminal": {0: 20}, "horizon": 3}, "after the last step"),
        ({"terminal": {0: 20, 1: 0}}, "needs other states"),
        ({"terminal": {0: "high"}}, 'terminal state "0"'),
        ({"terminal": [0, 0]}, "True or False"),
    ],
)
def test_terminal_values_that_could_mean_something_else_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        MDP(CHANCES, REWARDS, **options)


def test_a_dictionary_of_flags_marks_only_the_true_ones():
    assert MDP(CHANCES, REWARDS, terminal={0: False, 1: True}).terminal.tolist() == [False, True]


def test_one_matrix_per_action_is_never_read_as_one_per_state():
    matrices = [np.array([[0.9, 0.1], [0.6, 0.4]]), np.array([[0.2, 0.8], [0, 1]])]
    rewards = np.array([[4.0, 6], [0, 1]])
    by_move = [np.repeat(own[:, None], 2, axis=1) for own in rewards.T]
    truth = np.linalg.solve(np.eye(2) - 0.9 * matrices[0], rewards[:, 0])
    for given, paid, axes in [
        (list(map(sparse.csr_array, matrices)), rewards, None),
        ([sparse.csr_array(matrices[0]), matrices[1]], list(map(sparse.csr_array, by_move)), None),
        (matrices, by_move, "action,state,next"),
        (np.array(matrices), rewards, "action,state,next"),
        (list(np.swapaxes(matrices, 0, 1)), rewards, "state,action,next"),
    ]:
        found = optimal_policy(MDP(given, paid, discount=0.9, axes=axes)).solution
        assert found.values == pytest.approx(truth)
    three = MDP([*matrices, np.eye(2)], np.column_stack([rewards, [0, 0]]), discount=0.9)
    assert optimal_policy(three).solution.values == pytest.approx(truth)
    for given, paid in (matrices, rewards), (list(map(sparse.csr_array, matrices)), by_move):
        with pytest.raises(InputError, match='axes="action,state,next"'):
            MDP(given, paid)


def test_gymnasium_wrappers_are_part_of_the_model():
    gym = pytest.importorskip("gymnasium")

    class StepCost(gym.Wrapper):
        def step(self, action):
            state, reward, *rest = self.env.step(action)
            return state, reward - 0.01, *rest

    def solved(env):
        return optimal_policy(from_gymnasium(env, discount=0.999999)).solution

    lake = gym.make("FrozenLake-v1", is_slippery=False)
    tenfold = gym.wrappers.TransformReward(lake, lambda reward: 10 * reward)
    # By hand: the goal is six steps away, and pays 1.
    assert solved(StepCost(tenfold)).values[0] == pytest.approx(10 - 0.06, abs=1e-3)
    assert solved(gym.wrappers.ClipReward(tenfold, 0, 2)).values[0] == pytest.approx(2, abs=1e-3)
    turned = gym.wrappers.TransformAction(lake, lambda action: (action + 1) % 4, None)
    assert (solved(lake).actions[14], solved(turned).actions[14]) == (2, 1)
    for wrapped in gym.wrappers.NormalizeReward(lake), gym.wrappers.StickyAction(lake, 0.5):
        with pytest.raises(InputError, match=type(wrapped).__name__):
            from_gymnasium(wrapped)
