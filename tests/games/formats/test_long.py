from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regretless import InputError
from regretless.games._formats.files import read

WORDS = "up,l,1,5\nup,r,2,6\ndown,l,3,7\ndown,r,4,8"
NUMERIC = "10,1,1,5\n10,2,2,6\n20,1,3,7\n20,2,4,8"
FIRST, SECOND = [[1, 2], [3, 4]], [[5, 6], [7, 8]]


@pytest.mark.parametrize(
    ("text", "players", "payoffs"),
    [
        (f"Ann,Bo,Ann payoff,Bo payoff\n{WORDS}", ("Ann", "Bo"), [FIRST, SECOND]),
        (f"Ann,Bo,payoff_bo,payoff_ann\n{WORDS}", ("Ann", "Bo"), [SECOND, FIRST]),
        (f"Ann,Bo,Bo profit,Ann surplus\n{WORDS}", ("Ann", "Bo"), [SECOND, FIRST]),
        (f"Thief,Guard,gua_u,thi_u\n{WORDS}", ("Thief", "Guard"), [SECOND, FIRST]),
        (f"Buyer,Seller,u_s,u_b\n{WORDS}", ("Buyer", "Seller"), [SECOND, FIRST]),
        (f"Buyer,Seller,u_a,u_b\n{WORDS}", ("Buyer", "Seller"), [FIRST, SECOND]),
        (f"Ann,Bo,Bo,Ann\n{WORDS}", ("Ann", "Bo"), [SECOND, FIRST]),
        (f"Ann's action,Bo's action,x,y\n{WORDS}", ("Ann", "Bo"), [FIRST, SECOND]),
        (f"action_1,action_2,u2,u1\n{NUMERIC}", ("Player 1", "Player 2"), [SECOND, FIRST]),
        (f"priceA,priceB,profitB,profitA\n{NUMERIC}", ("priceA", "priceB"), [SECOND, FIRST]),
        (f"a,b,x,y\n{WORDS}\nTotal,,10,26", ("a", "b"), [FIRST, SECOND]),
        (f"a,b,x,y\n{WORDS}".replace("down", "Total"), ("a", "b"), [FIRST, SECOND]),
        ("a,b,payoffs\nu,l,(1,5)\nu,r,(2,6)\nd,l,(3,7)\nd,r,(4,8)", ("a", "b"), [FIRST, SECOND]),
        (WORDS, ("Row", "Column"), [FIRST, SECOND]),
    ],
)
def test_payoffs_go_to_their_players(saved, text, players, payoffs):
    game = read(saved(text))
    assert game.players == players
    assert [table.tolist() for table in game.payoffs] == payoffs


def test_one_payoff_column_is_a_zero_sum_game_for_its_owner(saved):
    game = read(saved(",Ann,Bo,Bo payoff\n0,up,l,1\n1,up,r,2\n2,down,l,3\n3,down,r,4"))
    assert game.players == ("Bo", "Ann")
    assert [table.tolist() for table in game.payoffs] == [[[1, 3], [2, 4]], [[-1, -3], [-2, -4]]]


def test_numbers_beside_one_payoff_column_may_be_the_second(saved):
    with pytest.raises(InputError, match=r'surplus.*zero-sum.*"Buyer payoff"'):
        read(saved(f"Seller,Buyer,profit,surplus\n{WORDS}"))
    rows = "1,up,l,4,2020\n2,up,r,6,2020\n3,down,l,1,2020\n4,down,r,0,2020"
    game = read(saved(f"case,Ann,Bo,payoff,year\n{rows}"))
    assert game.payoffs[1].tolist() == [[-4, -6], [-1, 0]]


def test_unnamed_numeric_columns_could_be_either_layout(saved):
    path = saved(f"a,b,x,y\n{NUMERIC}")
    with pytest.raises(InputError, match="--layout"):
        read(path)
    assert read(path, layout="long").payoffs[1].tolist() == SECOND
    assert read(path, layout="matrix").shape == (4, 4)


@given(st.lists(st.integers(1, 3), min_size=2, max_size=4), st.integers(0, 99), st.booleans())
def test_rows_and_columns_may_come_in_any_order(saved, shape, seed, numeric):
    rng = np.random.default_rng(seed)
    names = ["Ann", "Bo", "Cy", "Di"][: len(shape)]
    payoffs = rng.integers(-9, 9, (len(shape), *shape))
    prefix = "" if numeric else "x"
    rows = [
        [*(f"{prefix}{a}" for a in profile), *map(str, payoffs[:, *profile])]
        for profile in product(*map(range, shape))
    ]
    cells = np.array([[*names, *(f"{name} payoff" for name in names)], *rng.permutation(rows)])
    game = read(saved("\n".join(map(",".join, rng.permutation(cells, axis=1)))))
    order = [names.index(player) for player in game.players]
    actions = [[int(label.lstrip("x")) for label in own] for own in game.actions]
    for player, table in zip(order, game.payoffs, strict=True):
        assert (table == payoffs[player].transpose(order)[np.ix_(*actions)]).all()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (WORDS.replace("up,r,2,6\n", ""), 'rows 2-4: no row has the actions "up", "r"'),
        (WORDS + "\nup,r,0,0", 'row 6: the actions "up", "r" already occur in row 3'),
        (WORDS.replace("down,r", "Down,r"), 'row 5, column 1.*spelled "down" in row 4'),
        (WORDS.replace("down,r", ",r"), "row 5, column 1.*action is missing"),
        (WORDS.replace("7", "seven"), 'row 4, column 4.*"seven"'),
        (WORDS.replace("3,7", "3,5,7"), "row 4, column 5.*more cells than the header"),
        (WORDS[:-2], "row 5, column 4.*empty"),
    ],
)
def test_faults_are_reported_by_place(saved, rows, message):
    with pytest.raises(InputError, match=message):
        read(saved(f"Ann,Bo,Ann payoff,Bo payoff\n{rows}"))


def test_a_few_rows_that_imply_a_vast_game_take_no_memory(saved):
    header = ",".join(f"{role}{i}" for role in ("action", "payoff") for i in range(30))
    rows = "".join(f"\n{','.join([str(row)] * 60)}" for row in range(10))
    with pytest.raises(InputError, match="no row has the actions"):
        read(saved(header + rows))
