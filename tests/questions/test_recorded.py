"""The examples keep their answers. Keys may be added; any other change is recorded on purpose."""

import json

import pytest
from promises import examples

from questions import recording

RECORDED = json.loads(recording.FILE.read_text("utf-8"))


def differences(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from differences(old[key], new.get(key, "(missing)"), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{place}]")
    elif new != (pytest.approx(old, rel=1e-4, abs=1e-5) if isinstance(old, float) else old):
        yield f"{path}: {old!r} became {new!r}"


@pytest.mark.parametrize("name", examples.QUESTIONS)
def test_a_command_gives_its_recorded_json(name):
    assert list(differences(RECORDED[name], recording.of_command(name))) == []


@pytest.mark.parametrize("calls", examples.CALLS)
def test_calls_give_their_recorded_json(calls):
    assert list(differences(RECORDED[calls.__name__], recording.of_calls(calls))) == []
