"""What a status says of itself, in the terminal, `repr`, a notebook and a page alike."""

import pytest

from regretless.experiments import Experiment


@pytest.fixture
def experiment(tmp_path):
    with Experiment.create(tmp_path / "a.db", ["A", "B"], control="A", rng=0) as created:
        yield created


@pytest.fixture
def drawings(experiment, cli, tmp_path):
    def draw():
        result, page = experiment.status(), tmp_path / "page.html"
        printed = cli("experiment", "status", tmp_path / "a.db", "--report", page)[1]
        notebooks = result._repr_html_(), experiment._repr_html_()
        return printed, repr(result), *notebooks, page.read_text("utf-8")

    return draw


def play(experiment, units, every):
    """An arm converts one unit in `every`."""
    batch = experiment.assign_many(units)
    experiment.record_many(units, [int(one.unit) % every[one.arm] == 0 for one in batch])


def test_an_empty_experiment_gives_the_next_step(drawings):
    assert all("experiment assign STORE UNIT" in text for text in drawings())


def test_only_conversions_were_recorded(experiment, drawings):
    experiment.assign_many(range(300))
    experiment.record_many(range(5, 300, 10))
    assert sum(arm.n for arm in experiment.status().solution.arms) == 0
    assert all("the last 300 units" in text and "only conversions" in text for text in drawings())


def test_an_arm_that_never_met_the_control_is_measured_through_another(experiment, drawings):
    every = {"A": 10, "B": 2, "C": 1}
    for first in range(0, 1500, 100):
        play(experiment, range(first, first + 100), every)
    assert experiment.totals().probabilities["A"] == 0
    experiment.add_arm("C")
    play(experiment, range(1500, 2100), every)
    found = experiment.status().solution
    assert (found["B"].via, found["C"].via) == (None, "B")
    assert found["B"].interval[0] < found["C"].interval[0] < 1 - 0.1 < found["C"].interval[1]
    assert experiment.history()[-1].effects["C"] == found["C"].effect
    assert all("never ran beside" in text and "not compared" not in text for text in drawings())


def test_allocation_is_drawn_as_steps_from_the_first_unit(experiment):
    play(experiment, range(400), {"A": 2, "B": 2})
    chart = experiment.status().plot().axes[3]
    assert {(line.get_drawstyle(), line.get_xdata()[0]) for line in chart.lines} == {
        ("steps-post", 0)
    }
