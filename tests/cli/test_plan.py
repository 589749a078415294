"""`regretless plan` and `verify`, on the examples."""

import json

import numpy as np
import pytest

MACHINE = "examples/machine.csv"


def test_the_machines_costs_solve_its_policys_equations(cli):
    code, out, _ = cli("plan", MACHINE, "--discount", 0.95, "--json")
    found = json.loads(out)["solution"]
    chain = np.array([[0.7, 0.3, 0, 0], [0.5, 0.5, 0, 0], [0, 0.7, 0.3, 0], [1, 0, 0, 0]])
    costs = np.linalg.solve(np.eye(4) - 0.95 * chain, [100, 600, 900, 3500])
    assert code == 0
    assert list(found["policy"].values()) == ["run", "service", "service", "replace"]
    assert list(found["values"].values()) == pytest.approx(costs, abs=1e-6)


@pytest.mark.parametrize("suffix", ["json", "csv"])
@pytest.mark.parametrize("goal", ["--discount=0.9", "--horizon=7", "--average"])
def test_what_plan_writes_passes(cli, tmp_path, goal, suffix):
    answer = tmp_path / f"policy.{suffix}"
    assert cli("plan", "examples/stock.csv", goal, "--output", answer)[0] == 0
    assert cli("verify", "examples/stock.csv", answer, *[goal] * (suffix == "csv"))[0] == 0


def test_a_habit_is_found_wanting(cli):
    code, out, _ = cli("verify", MACHINE, "examples/machine_habit.csv", "--discount", 0.95)
    assert code == 1
    assert 'In state "worn", "service" is better' in out
    assert cli("verify", MACHINE, "examples/machine_habit.csv")[0] == 2


@pytest.mark.parametrize(
    ("flags", "code", "text"),
    [
        (["--discount=0.9"], 0, "At least"),
        (["--average"], 0, "best gain"),
        (["--horizon=9"], 0, "from step"),
        ([], 0, "is unbounded"),
        (["--terminal=broken", "--time-limit=0"], 3, "Stopped at a limit"),
    ],
)
def test_reports(cli, tmp_path, flags, code, text):
    assert cli("plan", MACHINE, *flags, "--report", tmp_path / "r.html")[0] == code
    assert text in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(("value", "code"), [("8742.59", 0), ("", 0), ("1748.52", 1)])
def test_verify_judges_printed_values(cli, tmp_path, value, code):
    answer = tmp_path / "answer.csv"
    rows = f"new,run,5518.52\nused,service,6135.80\nworn,service,6965.47\nbroken,replace,{value}"
    answer.write_text(f"State,Action,Expected cost\n{rows}")
    found, out, _ = cli("verify", MACHINE, answer, "--discount", 0.95)
    assert (found, "values are wrong" in out) == (code, bool(code))


def test_the_page_holds_every_state_and_its_chart_names_them(cli, tmp_path):
    rows = (f"bay {n},go,bay {(n + 1) % 1000},{n % 7}" for n in range(1000))
    (model := tmp_path / "ring.csv").write_text(
        "\n".join(["state,action,next_state,reward", *rows])
    )
    assert cli("plan", model, "--discount", 0.5, "--report", tmp_path / "r.html")[0] == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(f"<td>bay {n}</td>" in page for n in range(1000))
    assert ">bay 999</text>" in page
