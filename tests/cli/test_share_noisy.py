"""`regretless share --noisy`."""

import json

import pytest

SAVINGS = "share", "examples/pooled_savings.csv"
NOISY = "--noisy", "--reward-range", 0, 60


def words(text):
    return " ".join(text.split())


def write(tmp_path, values, title="value"):
    path = tmp_path / "samples.csv"
    rows = (f"{group},{value + noise}\n" for group, value in values.items() for noise in (-1, 1))
    path.write_text(f"coalition,{title}\n" + "".join(rows) * 500)
    return path


def test_the_example_is_certified_and_stable_in_the_game_it_was_drawn_from(cli):
    code, out, _ = cli(*SAVINGS, *NOISY, "--json")
    found = json.loads(out)
    bakery, cafe, deli = found["solution"]["shares"]
    assert (code, found["certificate"]["bound"], found["solution"]["n_samples"]) == (0, 0, 171)
    assert bakery + cafe + deli == pytest.approx(130)
    assert min(bakery - 8, cafe - 12, deli - 15, 100 - deli, 94 - cafe, 88 - bakery) > 0


def test_too_few_rows_are_not_certified(cli):
    code, out, err = cli(*SAVINGS, *NOISY, "--total", 70)
    assert code == 3
    assert "not certified" in words(out + err)
    assert "--total replaces" in words(out + err)


def test_costs_with_a_sampled_total_and_a_negative_range(cli, tmp_path):
    path = write(tmp_path, {"A": 6, "B": 8, "B + A": 9}, "cost")
    code, out, _ = cli("share", path, "--noisy", "--reward-range", -1, 11, "--json")
    split = json.loads(out)["solution"]
    assert (code, split["cost"], split["stable"]) == (0, True, True)
    assert split["shares"] == pytest.approx([3.5, 5.5])


def test_an_empty_core_is_an_answer(cli, tmp_path):
    path = write(tmp_path, {"A": 8, "B": 8, "A+B": 9})
    code, out, _ = cli("share", path, "--noisy", "--reward-range", 0, 10, "--confidence", 0.99)
    assert code == 0
    assert "With 99% confidence, no stable split exists" in words(out)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--noisy"], "--noisy needs --reward-range"),
        (["--total", 0], "Add --noisy"),
        (["--noisy", "--reward-range", 0, 40], "outside the declared range"),
        ([], "use --noisy"),
    ],
)
def test_mistakes_are_explained(cli, flags, message):
    code, _, err = cli(*SAVINGS, *flags)
    assert code == 2
    assert message in words(err)
