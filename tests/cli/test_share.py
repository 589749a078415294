import json

import pytest

TAXI = "examples/taxi.csv"


def test_json_has_the_promised_keys(cli):
    code, out, _ = cli("share", TAXI, "--cost", "--rule", "shapley", "--json")
    found = json.loads(out)["solution"]
    assert (code, found["players"], found["core_empty"]) == (0, ["Ann", "Bob", "Cleo"], False)
    assert found["shares"] == pytest.approx([53 / 6, 77 / 6, 122 / 6])


def test_an_empty_core_is_shown_with_its_proof(cli, tmp_path):
    code, out, _ = cli("share", "examples/majority.csv", "--report", tmp_path / "page.html")
    assert code == 0
    for text in (out, (tmp_path / "page.html").read_text()):
        assert "No split is stable" in text
        assert "can claim 105 on their own, but there is only 90" in text


def test_names_stay_text(cli, tmp_path):
    game, page, table = (tmp_path / name for name in ("game.csv", "page.html", "out.csv"))
    with open(TAXI) as taxi:  # noqa: PTH123
        game.write_text(taxi.read().replace("Ann", "=<b>x").replace("Bob", "[red]y"))
    out = cli("share", game, "--report", page, "--output", table)[1]
    assert "[red]y" in out
    assert "<b>x" not in page.read_text()
    assert "'=<b>x" in table.read_text()
    assert cli("verify", game, table)[0] == 0


@pytest.mark.parametrize("rule", ["nucleolus", "shapley", "least-core", "prenucleolus", "banzhaf"])
@pytest.mark.parametrize("name", ["out.json", "out.csv"])
def test_our_own_answers_pass(cli, tmp_path, rule, name):
    assert cli("share", TAXI, "--rule", rule, "--output", tmp_path / name)[0] == 0
    flags = ["--rule", rule] * name.endswith("csv")
    assert cli("verify", TAXI, tmp_path / name, *flags)[0] == 0


@pytest.mark.parametrize(
    ("answer", "flags", "code", "words"),
    [
        (
            "player,share\nCleo,20.33\nann,8.83\nBob,12.83\n",
            ["--rule", "shapley"],
            0,
            "digits given",
        ),
        ("Ann;Bob;Cleo\n8,83;12,83;20,33\n", ["--rule", "shapley"], 0, "Passed"),
        ("8.83,12.83,20.33\n", ["--rule", "shapley", "--tol", 1e-6], 1, "add up to 41.99, not 42"),
        ("8.82\n12.84\n20.34\n", ["--rule", "shapley"], 1, "under the Shapley value 8.83333"),
        (
            '{"Ann": 14, "Bob": 14, "Cleo": 14}',
            ["--rule", "core"],
            1,
            '"Ann+Bob" pays 28, against 27',
        ),
        ("[9, 13, 20]", ["--rule", "core"], 0, "a stable split"),
        ("[9, 13, 20]", [], 1, "could do"),
        ("Ann,9\nBob,33\n", [], 1, 'no share for "Cleo"'),
    ],
)
def test_verify_reads_and_judges_answers(cli, tmp_path, answer, flags, code, words):
    (tmp_path / "answer").write_text(answer)
    found, *texts = cli("verify", TAXI, tmp_path / "answer", *flags)
    assert found == code
    assert words in "".join(texts)


def test_a_limit_is_not_a_success(cli):
    code, out, _ = cli("share", TAXI, "--time-limit", 0)
    assert code == 3
    assert "Nothing is guaranteed" in out


def test_an_audit_out_of_time_is_undecided(cli, tmp_path):
    cli("share", TAXI, "--output", answer := tmp_path / "out.json")
    code, out, _ = cli("verify", TAXI, answer, "--time-limit", 0, "--seed", 3, "--jobs", 2)
    assert code == 3
    assert "Undecided" in out


SAMPLING = "--rule", "shapley", "--method", "sampling"


def test_sampled_values_follow_the_seed_whatever_the_jobs(cli):
    def run(*flags):
        vote = "examples/council_votes.csv", "--quota", 12, "--tol", 0.1, "--confidence", 0.99
        code, out, _ = cli("share", *vote, *SAMPLING, "--json", *flags)
        assert (code, json.loads(out)["certificate"]["confidence"]) == (0, 0.99)
        return json.loads(out)["solution"]

    found = run("--seed", 1)
    assert found == run("--seed", 1, "--jobs", 2) != run("--seed", 2)
    low, high = found["intervals"][0]
    assert low < 7 / 30 < high  # France's index in the council of 1958.


def test_sampling_a_table_is_approximate_without_a_range(cli):
    assert "approximate" in cli("share", TAXI, *SAMPLING)[1]
    assert "Guaranteed" in cli("share", TAXI, *SAMPLING, "--marginal-range", 0, 30)[1]


@pytest.mark.parametrize("flag", [("--jobs", 2), ("--max-calls", 99), ("--confidence", 0.9)])
def test_flags_for_samples_are_refused_without_any(cli, flag):
    code, _, err = cli("share", TAXI, *flag)
    assert code == 2
    assert f"{flag[0]} is for sampl" in err


def test_large_groups_of_a_proof_can_be_told_apart(cli, tmp_path):
    (votes := tmp_path / "votes.csv").write_text("".join(f"v{i},1\n" for i in range(20)))
    lines = cli("share", votes, "--quota", 11, "--rule", "shapley")[1].splitlines()
    assert sum(line.startswith("everyone but v") for line in lines) == 20


def test_a_doubtful_total_stops_until_it_is_settled(cli, tmp_path):
    (claims := tmp_path / "claims.csv").write_text("A,100\nB,200\nC,300\nD,600\n")
    assert "--keep-all" in cli("share", claims, "--estate", 200)[2]
    out = cli("share", claims, "--estate", 200, "--keep-all", "--json")[1]
    assert json.loads(out)["solution"]["shares"] == [50, 50, 50, 50]


def test_the_total_of_a_runway_counts_every_user(cli, tmp_path):
    cli("share", "examples/runway.csv", "--airport", "--report", page := tmp_path / "page.html")
    assert "A cost of 5000, shared by 60 users of 3 types" in page.read_text()
    assert "566.463" not in page.read_text()


def test_a_page_lists_every_player(cli, tmp_path):
    (claims := tmp_path / "claims.csv").write_text("".join(f"c{i}x,7\n" for i in range(200)))
    cli("share", claims, "--estate", 100, "--report", page := tmp_path / "page.html")
    assert all(f"<td>c{i}x</td>" in page.read_text() for i in range(200))
