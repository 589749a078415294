"""One season, written in the ways that people write it, is always read as the same results."""

import json

import numpy as np
import pytest

from regretless import InputError, games
from regretless.games._ranking.reading import league_of

TEAMS = ["Ash", "Elm", "Fir", "Oak", "Yew"]


def season():
    rng = np.random.default_rng(3)
    for number, (a, b) in enumerate(rng.permutation(5)[:2] for _ in range(60)):
        half = rng.poisson(0.6, 2)
        x, y = half + rng.poisson([0.3 + a / 3, 0.3 + b / 3])
        yield {
            "n": number + 1, "a": TEAMS[a], "b": TEAMS[b], "ia": 1101 + a, "ib": 1101 + b,
            "x": x, "y": y, "hx": half[0], "hy": half[1], "sx": x + rng.integers(9),
            "sy": y + rng.integers(9), "ra": 1500 + 7 * a, "rb": 1500 + 7 * b,
            "day": f"2024-03-{1 + number // 2:02}", "clock": f"{rng.integers(12, 21)}:30",
            "toss": TEAMS[rng.choice([a, b])], "group": rng.choice(list("AB")),
            "coin": rng.integers(2), "odds": round(1 + 3 * rng.random(), 2),
            "half": "DHA"[np.sign(half[0] - half[1])], "sign": np.sign(x - y),
            "who": ["draw", TEAMS[a], TEAMS[b]][np.sign(x - y)],
            "not": ["draw", TEAMS[b], TEAMS[a]][np.sign(x - y)],
        }  # fmt: skip


SEASON = list(season())
DECIDED = [match for match in SEASON if match["sign"]]


def written(tmp_path, header, row, matches=SEASON):
    """In `row`, "<draw|first|second>" picks by the result."""
    lines = [header] * bool(header)
    for match in matches:
        cells = (c[1:-1].split("|")[match["sign"]] if c[0] == "<" else c for c in row.split(","))
        lines.append(",".join(cells).format(**match))
    (path := tmp_path / "log.csv").write_text("\n".join(lines), encoding="utf-8")
    return path


def assert_read(league, matches=SEASON, side=""):
    points = np.zeros((len(league.players),) * 2)
    for match in matches:
        a, b = (league.players.index(str(match[side + end])) for end in "ab")
        points[a, b] += (1 + match["sign"]) / 2
        points[b, a] += (1 - match["sign"]) / 2
    assert league.points.tolist() == points.tolist()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            "Div,Date,Time,HomeTeam,AwayTeam,FTHG,FTAG,FTR,HTHG,HTAG,HTR,HS,AS,B365H,B365D",
            "E0,{day},{clock},{a},{b},{x},{y},<D|H|A>,{hx},{hy},{half},{sx},{sy},{odds},{odds}",
        ),
        ("Date,Home,Away,FTHG,FTAG,HTHG,HTAG", "{day},{a},{b},{x},{y},{hx},{hy}"),
        ("Home,Away,AG,HG,Group", "{a},{b},{y},{x},{group}"),
        ("Spieltag,Heim,Gast,Tore Gast,Tore Heim", "{n},{a},{b},{y},{x}"),
        ("Anstoss,Heim,Gast,Halbzeit,Endstand", "{clock},{a},{b},{hx}:{hy},{x}:{y}"),
        ("Heim,Ergebnis,Gast", "{a},{x}:{y} ({hx}:{hy}),{b}"),
        ("Season,Team 1,FT,Team 2", "2023-24,{a},{x} \u2013 {y},{b}"),
        ("Local,Visitante,Quiniela", "{a},{b},<X|1|2>"),
        ("Visitor/Neutral,PTS,Home/Neutral,PTS", "{b},9{y},{a},9{x}"),
        ("Away,Home,Res", "{b},{a},<D|H|A>"),
        ("Round,Team,Opponent,GF,GA", "{n},{a},{b},{x},{y}"),
        ("Team,Opponent,Venue,WDL", "{a},{b},Home,<D|W|L>"),
        ("Club,Rival,Home,Away", "{a},{b},{x},{y}"),
        ("winner,white_id,white_elo,black_id,black_elo", "<draw|white|black>,{a},{ra},{b},{rb}"),
        ("Black,White,Outcome", "{b},{a},<1/2-1/2|1-0|0-1>"),
        ("p1,p2,toss_winner,winner", "{a},{b},{toss},{who}"),
        ("Spieler,Gegner,Aufschlag,Sieger", "{a},{b},{toss},{who}"),
        ("p1,p2,loser", "{a},{b},{not}"),
        ("bot_x,bot_y,neutral,payoff", "{a},{b},{coin},<0.5|1|0>"),
        ("a,b,result", "{a},{b},{sign}"),
        ("team1,team2,winner", "{a},{b},<draw|1|2>"),
        ("bot_a,bot_b,winner_bot_b,winner_bot_a,winner_tie", "{a},{b},<0|0|1>,<0|1|0>,<1|0|0>"),
        ("left,right,left_won,right_won", "{a},{b},<False|True|False>,<False|False|True>"),
        ("sys1,sys2,A,B,tie", "{a},{b},<0|1|0>,<0|0|1>,<1|0|0>"),
        ("a,b,b_won,draw", "{a},{b},<no|no|yes>,<yes|no|no>"),
        ("system_a,system_b,judge,verdict", "{a},{b},j{coin},<tie|A wins|B wins>"),
        ("home_team,away_team,home_coach,away_coach,FT", "{a},{b},Mr {a},Mr {b},{x}-{y}"),
        ("home,away,home_score,away_score,winner", "{a},{b},{x},{y},<|{a}|{b}>"),
        ("", "{day},{a},{b},{x}-{y}"),
        ("", "{a},{b},{who}"),
    ],
)  # fmt: skip
def test_columns_are_found_by_what_they_hold(tmp_path, header, row):
    for matches in SEASON, SEASON[::-1]:
        assert_read(league_of(written(tmp_path, header, row, matches)))


@pytest.mark.parametrize(
    ("header", "row", "side"),
    [
        ("LTeamID,WTeamID,Day", "<|{ib}|{ia}>,<|{ia}|{ib}>,{n}", "i"),
        ("white_id,black_id,white_elo,black_elo,end", "{ia},{ib},{ra},{rb},<|1-0|0-1>", "i"),
        ("Year,Runner-up,Winner", "{n},{not},{who}", ""),
        ("prompt,first,second,preferred", "q{n},{a},{b},{who}", ""),
        ("winner,loser,minutes", "{who},{not},{ra}", ""),
    ],
)
def test_logs_without_draws(tmp_path, header, row, side):
    assert_read(league_of(written(tmp_path, header, row, DECIDED)), DECIDED, side)


@pytest.mark.parametrize(
    ("header", "row", "advice", "named"),
    [
        ("Sieger,Verlierer", "{who},{not}", "--winner", {"winner": "Sieger", "loser": "2"}),
        ("a,b,label", "{a},{b},<|1|0>", "--result", {"result": "label"}),
        ("a,b,label,turn", "{a},{b},<|1|0>,{hx}", "--result", {"result": "label"}),
        ("Away,Home,Score", "{b},{a},{y}-{x}", "--sides", {"sides": "Away,Home"}),
        ("a,b,time_a,time_b", "{a},{b},{y},{x}", "--scores", {"scores": ["time_b", "time_a"]}),
        ("a,b,elo_a,elo_b", "{a},{b},15{x},15{y}", "--scores", {"scores": "elo_a,elo_b"}),
        ("H,A,HG,AG,HS,AS", "{a},{b},{x},{y},{hy},{sx}", '--scores "HG,AG"', {"scores": "HG,AG"}),
        ("a,b,score_a,score_b,winner", "{a},{b},{y},{x},{who}", "differs", {"winner": "winner"}),
        ("a,b,toss_winner,match_winner", "{a},{b},{toss},{who}", "differs", {"winner": "4"}),
        ("x,y,u,v,FT", "{a},{b},<|{a}1|{a}2>,<|{b}1|{b}2>,{x}-{y}", "--sides", {"sides": "x,y"}),
    ],
)
def test_doubt_stops_and_a_flag_settles_it(tmp_path, header, row, advice, named):
    path = written(tmp_path, header, row, DECIDED)
    assert_read(league_of(path, **named), DECIDED)
    with pytest.raises(InputError, match=advice):
        games.rank(path)


def test_named_columns_reach_every_entrance(cli, tmp_path):
    path, answer = written(tmp_path, "S,V", "{who},{not}", DECIDED), tmp_path / "answer.json"
    flags = "--winner", "S", "--loser", "V"
    assert cli("rank", path, *flags, "--resamples", 0, "--output", answer)[0] == 0
    assert cli("verify", path, answer, *flags)[0] == 0
    assert cli("verify", path, answer, "--winner", "V", "--loser", "S")[0] == 1
    result = games.rank(path, winner="S", loser="V", resamples=0)
    assert result.solution.to_dict() == json.loads(answer.read_text())["solution"]
    assert games.check(path, result, winner="S", loser="V")


def test_records_and_json_lines(tmp_path):
    records = [{"bot": m["a"], "rival": m["b"], "won_by": m["who"]} for m in SEASON]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert_read(league_of(records))
    assert_read(league_of(tmp_path / "log.jsonl"))


def test_fixtures_and_spare_columns_are_named(tmp_path):
    path = written(tmp_path, "Date,Heim,Gast,Res", "{day},{a},{b},{x}-{y}")
    path.write_text(path.read_text() + "\n2024-05-01,Ash,Elm,\nRound 9,,,")
    assert_read(league := league_of(path))
    assert {"Skipped 1 row with no result.", 'Columns not used: "Date".'} <= {*league.notes}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("opponent,team,result", "{b},{a},<D|W|L>"),
        ("team,opponent,goals_against,goals_for", "{a},{b},{y},{x}"),
        ("team,opponent,GA,GF", "{a},{b},{y},{x}"),
        ("Opp,Name,Pts,Pts allowed", "{b},{a},{x},{y}"),
        ("team,opponent,conceded,scored", "{a},{b},{y},{x}"),
        ("Opponent,Player,won", "{b},{a},<0|1|0>"),
    ],
)
def test_results_belong_to_the_side_that_tells_them(tmp_path, header, row):
    matches = DECIDED if header.endswith("won") else SEASON
    assert_read(league_of(written(tmp_path, header, row, matches)), matches)


@pytest.mark.parametrize("sides", ["team,opponent", "Verein,Gegner"])
@pytest.mark.parametrize("dated", [False, True])
def test_a_match_listed_from_both_sides_counts_once(tmp_path, sides, dated):
    again = [m | {"a": m["b"], "b": m["a"], "sign": -m["sign"]} for m in SEASON]
    # With dates, it does not matter that one team kept no log.
    rows = sorted((m for m in SEASON + again if not dated or m["a"] != "Yew"), key=lambda m: m["a"])
    path = written(
        tmp_path, f"{sides},result" + ",date" * dated, "{a},{b},<D|W|L>" + ",{day}" * dated, rows
    )
    assert_read(league_of(path))
    assert league_of(path, count="none").points.sum() == len(rows)


@pytest.mark.parametrize("sides", [("a", "b"), ("home", "away")])
def test_a_return_match_with_the_same_winner_is_another_match(sides):
    rows = [(a, b, min(a, b)) for a in TEAMS for b in TEAMS if a != b]
    assert league_of([(*sides, "winner"), *rows]).points.sum() == 20


def test_a_summary_is_not_read_as_one_match_a_row():
    def rows(title):
        return [("winner", "loser", title), ("A", "B", 90), ("B", "A", 10)]

    assert league_of(rows("n")).points[0, 1] == 90
    with pytest.raises(InputError, match="--count"):
        league_of(rows("Anzahl"))
    assert league_of(rows("Anzahl"), count="Anzahl").points[0, 1] == 90
    assert league_of(rows("Anzahl"), count="none").points[0, 1] == 1


def test_few_matches_between_numbered_players_are_no_table():
    assert games.rank([(3, 0), (3, 1)]).solution.order[0] == "3"
    assert games.rank([(7, 8, 1), (8, 9, 1), (9, 7, 0)]).solution.order == ("7", "8", "9")
    scores = [(7, 8, 2, 0), (8, 9, 1, 0), (9, 7, 0, 3), (7, 8, 1, 1)]
    assert games.rank(scores).solution.order == ("7", "8", "9")
    with pytest.raises(InputError, match="could be matches"):
        games.rank([(0, 1), (2, 0)])
    assert games.rank([(0, 1), (2, 0)], players=["x", "y"]).solution.order == ("y", "x")
