import pandas as pd
import pytest

from regretless import InputError, games
from regretless.games._formats.observed import read_observed

CHICKEN = games.read("examples/chicken.csv")
LOPSIDED = games.StrategicGame([[[9, 0], [0, 1]], [[0, 1], [1, 0]]], actions=CHICKEN.actions)


@pytest.fixture
def read(tmp_path):
    def plays(text, game=CHICKEN, apart=True):
        (path := tmp_path / "plays.csv").write_text(text.replace("|", "\n") + "\n")
        return read_observed(path, game, apart=apart)

    return plays


@pytest.mark.parametrize(
    "text",
    [
        "player,action,count|Row,wait,2|Column,go,1|Column,wait,0",
        "Role;Choice|row;Wait|2;go|Row;wait",
        "Row,Column|wait,go|wait,",
        "Row,Column,n|wait,,2|,go,1",
        "row,role,action|1,Row,wait|2,Row,wait|3,Column,go",
        "player,role,action|Ann,Row,wait|Bo,Row,wait|Cy,Column,go",
        "player,action,count|Row,wait,2|Column,go,1|Total,,3",
        "player,action,condition,rt|Row,wait,a,1.2|Row,wait,b,3|Column,go,a,2",
        "subject,player,action,score2,iq|1,Row,wait,3,99|2,Row,wait,4,104|3,Column,go,1,87",
        "player,infoset,action,count|Row,1,wait,2|Column,1,go,1",
        "t,Row,Column|1,wait,go|2,wait,",
    ],
)
def test_layouts(read, text):
    assert [own.tolist() for own in read(text).totals()] == [[2, 0], [0, 1]]


def test_a_column_named_move_may_number_the_rows(read):
    assert read("move,Row|1,go|2,wait|3,wait").totals()[0].tolist() == [2, 1]


def test_every_column_is_used_or_named(read):
    text = "group,subject,round,action|a,1,1,go|a,1,2,go|b,1,1,wait"
    apart, pooled = read(text), read(text, apart=False)
    assert [(name, own.totals()[0].tolist()) for name, own in apart.by_group()] == [
        ("a", [0, 2]),
        ("b", [1, 0]),
    ]
    assert len(set(apart.subjects)) == 2
    assert 'Not used: "round"' in apart.notes[-1]
    assert 'whatever their "group", "subject"' in pooled.notes[-2]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("player,action,people|Row,wait,58|Row,go,42", '"count"'),
        ("player,action,count|Row,wait,-1", "negative"),
        ("player,action,count|Row,wait,0", "not all 0"),
        ("player,action|Row,wait|Row,run", "row 3"),
        ("player,action|Ann,wait", '"subject"'),
        ("user_id,action|7,wait|7,wait|8,go", '"subject"'),
        ("group,action|a,wait|,go", "empty"),
        ("player,infoset,action|Row,1,wait|Row,2,go", "--agent"),
        ("subject,player,action,k|1,Row,go,3|1,Row,wait,30|2,Row,go,4|2,Row,wait,9", '"count"'),
        ("player,action,frequency,n|Row,go,.1,100|Row,wait,.9,100", "totals"),
        ("lab,action,k|x,go,3|x,wait,30|y,go,4|y,wait,9", '"count"'),
        ("subject,action,number|1,go,3|2,go,30", '"count"'),
        ("player,action,k|Row,go,10|Row,wait,90|Column,go,-", '"count"'),
        ("Row,Column,k|go,wait,10|wait,wait,70|wait,go,15", '"count"'),
    ],
)
def test_doubts_stop_the_reading(read, text, advice):
    with pytest.raises(InputError, match=advice):
        read(text)


def test_players_must_be_named_unless_the_game_is_symmetric(read):
    assert read("action|go|go").anonymous
    with pytest.raises(InputError, match="not symmetric"):
        read("action|go|go", LOPSIDED)
    with pytest.raises(InputError, match="not symmetric"):
        read_observed({"go": 2}, LOPSIDED)


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("session,subject,period,choice|1,1,1,go|1,1,2,go|2,1,1,wait|2,1,2,wait", 2),
        ("room,subject,round,choice,rt|a,1,1,go,3|a,1,2,go,4|b,1,1,wait,5|b,1,2,wait,6", 2),
        ("block,subject,period,choice|1,1,1,go|1,1,2,go|2,1,1,wait|2,1,2,wait", 1),
        ("session,subject,period,choice|1,1,1,go|1,1,2,go|2,2,1,wait|2,2,2,wait", 2),
        ("subject,choice|1,go|\N{FULLWIDTH DIGIT ONE},go", 1),
        ("subject,period,role,choice|1,1,Row,go|1,1,Column,go", 1),
        ("participant.code,player.pick,player.payoff|x,go,1|x,go,2|y,wait,0", 2),
    ],
)
def test_subjects_are_counted(read, text, people):
    assert len(set(read(text).subjects)) == people


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("session,subject,choice|1,1,go|2,1,wait", "id of their own"),
        ("room,subject,t,choice|a,1,1,go|a,1,2,go|b,1,1,wait|b,1,2,wait", "id of their own"),
        ("subject,period,choice|1,1,go|1,1,wait", 'same "period"'),
        ("mine,guess|go,wait|go,go", 'Name one "action"'),
        ("mine,guess|go,wait|wait,go|og,go", 'Name one "action"'),
        ("pick|go|wait|og", "row 4"),
        ("subject,choice|1,go|n/a,go|n/a,wait", 'found "n/a"'),
    ],
)
def test_people_or_choices_in_doubt(read, text, advice):
    with pytest.raises(InputError, match=advice):
        read(text)


@pytest.mark.parametrize("text", ["pick,percent|wait,25%|go,75%", "pick,percent|wait,25|go,75"])
def test_percentages_are_no_sample_size(read, text):
    assert read(text).totals()[0].tolist() == [0.25, 0.75]


def test_single_choices_in_python():
    money = games.read("examples/money_request.csv")
    choices = pd.Series([17, 18, 17, 19, 20, 17, 18, 18, 17, 19], name="choice")

    def top(given):
        return read_observed(given, money).totals()[0][6:].tolist()

    for given in (choices, choices.value_counts(), choices.astype(str).tolist()):
        assert top(given) == [4, 3, 2, 1]
    for given in (choices[1:], choices[1:].tolist(), {"Row": choices[1:], "Column": [20]}):
        assert top(given) == [3, 3, 2, 1]
    assert top(choices.rename("count")) == [18, 18, 17, 19]
    for given in (choices.tolist(), [choices.to_numpy(), None]):
        with pytest.raises(InputError, match="or single choices"):
            top(given)
    with pytest.raises(InputError, match='"21" is not one of'):
        top([17, 21, 18])
