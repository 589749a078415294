import json

import pytest

LOG = "examples/matches.csv"


@pytest.fixture
def ranked(cli, tmp_path):
    def call(text, *flags):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return cli("rank", tmp_path / "a.csv", "--json", "--resamples", "0", *flags)

    return call


@pytest.mark.parametrize(
    "text",
    [
        "winner,loser\nA,B\nA,B\nB,A\nA,B\n",
        "A,B\nA,B\nB,A\nA,B\n",
        "Winner,Loser,Draw\nA,B,no\nA,B,yes\n",
        "winner,loser,count\nA,B,3\nB,A,1\n",
        "a,b,score_a,score_b\nA,B,10,9\nB,A,1,1\nA,B,,\nA,A,1,0\n",
        "winner,loser\nA,B\na,B\nb,A\nA,B\n",
        "B,name,A,Total\n0.75,A,,0.75\n,B,0.25,0.25\n",
        "A,B,10,9\nB,A,1,1\n",
        ",A,B,Total\nA,0,3,3\nB,1,0,1\nTotal,1,3,4\n",
        "winner,loser\nA,B\nA,B\nwinner,loser\nB,A\nA,B\n",
        "date;home_team;away_team;home_score;away_score\n1.1.24;A;B;1,5;0\n2.1.24;B;A;0;0\n",
        "model_a,model_b,winner\nA,B,model_a\nB,A,A\nA,B,tie\nA,B,tie (bothbad)\n",
        "White,Black,Result\nA,B,1-0\nB,A,0-1\nA,B,½-½\nA,B,1/2-1/2\n",
        "a,b,wins_a,wins_b,draws\nA,B,6,1,3\n",
        ",A,B\nA,0.5,0.75\nB,0.25,0.5\n",
        ",B,A\nA,75%,-\nB,-,25%\n",
        "A,B\n0.5,0.75\n0.25,0.5\n",
        ",A,B\nA,,75.5\nB,25.5,\n",
        ",A,B\nA,,0.75\nB,,\n",
        ",A,B\nA,x,1.5\nB,0.5,x\n",
        ",A,B\nA,0,0.5\nB,-0.5,0\n",
    ],
)
def test_every_layout_gives_a_margin_of_one_half(ranked, text):
    code, out, err = ranked(text)
    assert code == 0, err
    found = json.loads(out)["solution"]
    assert (found["players"], found["weights"]) == (["A", "B"], [1, 0])
    assert found["ratings"] == pytest.approx([0, -0.5], abs=0.003)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("winner,loser\nA,B\nA,\n", "row 3, column 2"),
        ("a,b,score_a,score_b\nA,B,1,x\n", "row 2, column 4"),
        ("a,b,winner\nA,B,C\n", 'found "C"'),
        ("Sieger,Verlierer\nA,B\nB,A\nA,B\n", "winner,loser"),
        (",A,B\nA,0.5,0.9\nB,0.8,0.5\n", "add up to 1"),
        (",A,B\nA,0.5,0.9\nC,0.1,0.5\n", '"C" has no column'),
        ("winner,loser\n" + "".join(f"a{i},b{i}\n" for i in range(2600)), "--max-cells"),
    ],
    ids=range(7),
)
def test_bad_files(ranked, text, message):
    code, _, err = ranked(text)
    assert code == 2
    assert message in err


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_saved_answers_verify_only_for_their_matches(cli, tmp_path, suffix):
    answer, other = tmp_path / f"answer.{suffix}", tmp_path / "other.csv"
    for matches in "examples/win_rates.csv", LOG:
        assert cli("rank", matches, "--resamples", 20, "--output", answer)[0] == 0
        assert cli("verify", matches, answer)[0] == 0
    other.write_text("winner,loser\nIdle,Rush\nIdle,Boom\nRaid,Turtle\n")
    code, out, _ = cli("verify", other, answer)
    assert code == 1
    assert '"Idle" beats the mixture' in out


def test_jobs_change_nothing(cli):
    one, two = (cli("rank", LOG, "--json", "--resamples", 50, "--jobs", n)[1] for n in (1, 2))
    assert json.loads(one)["solution"] == json.loads(two)["solution"]


def test_names_stay_text(ranked, tmp_path):
    page, table = tmp_path / "r.html", tmp_path / "r.csv"
    assert ranked("winner,loser\n<b>x,=1+1\n", "--report", page, "--output", table)[0] == 0
    assert "&lt;b&gt;x" in page.read_text()
    assert "<b>x" not in page.read_text()
    assert "'=1+1" in table.read_text()
