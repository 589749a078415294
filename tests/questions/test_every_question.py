"""What holds for every question in the index, in Python."""

import io
import json
import pickle
from html import escape
from importlib import import_module
from inspect import signature

import pytest

from questions.cases import LABEL, cases
from questions.recording import brief
from regretless import InputError, Interrupted, Result
from regretless._core import index, run
from regretless._core.question import Method

CASES = cases()


def each(keep=lambda case: True):
    kept = [case for case in CASES if keep(case)]
    return pytest.mark.parametrize("case", kept, ids=[case.question for case in kept])


def takes(name):
    return lambda case: name in signature(case.ask).parameters


@pytest.mark.parametrize("entry", index.INDEX, ids=lambda entry: entry.folder)
def test_an_entry_has_its_cases_and_its_code(entry):
    question = entry.load()
    own = [case for case in CASES if case.question in entry.names.split()]
    assert bool(own) == (question.view is not None)
    assert any(case.check for case in own) == bool(own and question.check)
    assert all(isinstance(row, Method) and callable(row.run) for row in question.methods)
    if entry.command:
        command = import_module(f"regretless.{entry.folder}.command")
        assert hasattr(command, "VERIFY") == bool(entry.signs)


@each()
def test_a_result_names_its_question_and_survives_json_and_pickle(case):
    result = case.ask()
    assert isinstance(result, Result)
    assert result.question == case.question
    assert result.status != "limit"
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert brief(pickle.loads(pickle.dumps(result)).to_dict()) == brief(data)


@each(takes("time_limit"))
def test_no_time_still_gives_a_whole_answer(case):
    result = case.ask(time_limit=0)
    json.dumps(result.to_dict(), allow_nan=False)
    assert result._repr_html_()
    if result.status == "solved" and case.check:
        assert case.check(result).passed
    with pytest.raises(InputError, match="time_limit"):
        case.ask(time_limit=-1)


@each(takes("progress"))
def test_ctrl_c_is_never_lost_and_keeps_the_answer(case, monkeypatch):
    pressed = []

    def press(progress):
        if not pressed:
            pressed.append(progress)
            raise KeyboardInterrupt

    monkeypatch.setattr(run, "_REPORT_SECONDS", 0)
    try:
        result, stopped = case.ask(progress=press), False
    except Interrupted as stop:
        result, stopped = stop.result, True
    assert stopped == bool(pressed)
    assert result.question == case.question
    assert result._repr_html_()


@each(takes("rng"))
def test_a_seed_repeats_the_answer(case):
    first, second = (brief(case.ask(rng=7).to_dict()) for _ in range(2))
    assert first == second


@each(lambda case: case.check)
def test_our_answer_passes_in_every_form(case, tmp_path):
    result = case.ask()
    (path := tmp_path / "answer.json").write_text(json.dumps(result.to_dict()))
    for answer in (result, result.solution, result.to_dict(), path):
        audit = case.check(answer)
        assert audit.passed, audit.findings


@each(lambda case: case.check)
def test_our_frame_is_judged_as_our_csv_is(case, tmp_path):
    result = case.ask()
    result.to_frame().to_csv(path := tmp_path / "answer.csv", index=False)
    verdicts = [case.check(result.to_frame(kind)).passed for kind in ("pandas", "polars")]
    assert verdicts == [case.check(path).passed] * 2


@each(lambda case: case.check)
def test_a_wrong_answer_fails_with_a_reason(case, tmp_path):
    audit = case.check(case.wrong)
    assert not audit.passed
    assert audit.findings
    assert audit.certificate.measure != "a malformed answer"
    audit.report(tmp_path / "audit.html")
    assert 'class="verdict good"' not in (tmp_path / "audit.html").read_text("utf-8")


@each(lambda case: case.check)
@pytest.mark.parametrize("answer", [{"nonsense": 1}, {"solution": {"nonsense": 1}}, [[[None]]]])
def test_a_malformed_answer_fails_and_is_no_error(case, answer):
    audit = case.check(answer)
    assert (audit.passed, audit.certificate.bound) == (False, None)
    assert audit.findings


@each()
def test_every_drawing_keeps_labels_as_text(case, tmp_path):
    result = case.ask()
    for name in ("page.html", "figure.svg"):
        result.report(tmp_path / name)
    page, figure = ((tmp_path / name).read_text("utf-8") for name in ("page.html", "figure.svg"))
    notebook = result._repr_html_()
    assert not any("<i>$" in text or "<i><span>$" in text for text in (page, figure, notebook))
    assert (escape(LABEL) in page) == case.labelled
    assert result.plot().axes
    result.plot().savefig(io.BytesIO(), format="raw", dpi=20)


@each()
def test_what_was_assumed_is_shown_everywhere(case, tmp_path):
    result = case.ask()
    view = result._view()
    assert view.headline
    assert view.promise
    result.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    for line in filter(None, [*view.notes, *view.alarms, result.certificate.assumes]):
        word = max(
            line.replace("'", " ").replace('"', " ").split(), key=lambda w: w.isalpha() * len(w)
        )
        assert all(word in text for text in (repr(result), result._repr_html_(), page))


@each()
def test_frames_have_the_rows_of_the_csv(case):
    result = case.ask()
    header, *rows = result.solution._rows()
    assert result.to_frame().shape == result.to_frame("polars").shape == (len(rows), len(header))


@each()
def test_a_label_that_is_absent_is_not_in_the_solution(case):
    solution = case.ask().solution
    if hasattr(solution, "__getitem__"):
        assert "no such label" not in solution
