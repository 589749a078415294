import threading
from dataclasses import dataclass

import pytest

from regretless import Certificate, Interrupted
from regretless._core import run as runs
from regretless._core.certificate import format_bound
from regretless._core.clock import checkpoint, wait_for
from regretless._core.question import Method
from regretless._core.run import Run, Verdict


@dataclass
class Guess:
    error: float

    def to_dict(self):
        return {"error": self.error}

    def _rows(self):
        yield ("name", "error")
        yield ("<b>", self.error)


def run(*proposers, **options):
    words = {"question": "q", "source": "", "follows": "after", "accepts": "", "certifies": ""}
    methods = [
        Method(name=f"m{i}", run=lambda problem, rng, call=call: call(), **words)
        for i, call in enumerate(proposers)
    ]

    def judge(error):
        return Verdict(Guess(error), Certificate("error", error, "exact"), error < 1, error)

    asked = Run("q", **options)
    return asked.conclude(asked.search(None, methods, judge, start=lambda: 100))


def test_a_stalled_method_hands_over():
    result = run(lambda: [9, 5], lambda: [7, 0.5, 0.1])
    assert (result.status, result.method, result.certificate.bound) == ("solved", "m1", 0.5)


def test_running_out_of_methods_is_a_limit_with_the_best_answer():
    result = run(lambda: [9, 5, 6], lambda: [7])
    assert (result.status, result.method, result.certificate.bound) == ("limit", "m0", 5)


def test_a_limit_ends_the_wait_for_a_blocked_call():
    release = threading.Event()

    def blocked():
        wait_for(lambda: release.wait(60))
        yield 0

    result = run(blocked, time_limit=0.01)
    release.set()
    assert (result.status, result.certificate.bound) == ("limit", 100)


def test_an_error_in_a_waited_call_is_raised():
    with pytest.raises(ZeroDivisionError):
        wait_for(lambda: 1 / 0)


def test_ctrl_c_carries_the_best_answer():
    def interrupted():
        yield 3
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        run(interrupted)
    assert (caught.value.result.status, caught.value.result.certificate.bound) == ("limit", 3)


def test_progress_reports_the_checked_bound(monkeypatch):
    monkeypatch.setattr(runs, "_REPORT_SECONDS", 0)

    def slow():
        yield 3
        checkpoint()
        yield 0

    reports = []
    run(slow, progress=reports.append)
    assert [report.bound for report in reports] == [None, 3, 3]


def test_result_forms():
    result = run(lambda: [0.5])
    keys = ["schema", "question", "method", "status", "seconds", "solution", "certificate"]
    assert list(result.to_dict()) == keys
    assert "&lt;b&gt;" in result._repr_html_()
    assert "error <= 0.5 (exact)" in repr(result)


@pytest.mark.parametrize(("bound", "text"), [(1.231e-9, "1.24e-09"), (0.5, "0.5"), (9.991, "10")])
def test_a_printed_bound_is_rounded_up(bound, text):
    assert format_bound(bound) == text
