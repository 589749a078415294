"""What every command and call gives on the examples. `python -m questions.recording` saves it."""

import json
from pathlib import Path

import numpy as np
from promises import examples, keys

from regretless._core.seeds import repeatable

FILE = Path(__file__).with_name("recorded.json")
_LONGEST = 12


def brief(value):
    """Leave out times and the middle of long lists, and round off what differs between machines."""
    if isinstance(value, dict):
        return {key: brief(own) for key, own in value.items() if key not in ("seconds", "packed")}
    if isinstance(value, list | tuple):
        return [brief(inner) for inner in (value[:_LONGEST])]
    return float(f"{value:.7g}") if isinstance(value, float) else value


def of_command(name):
    with keys.among_examples(), repeatable(np.random.default_rng(0)):
        text = keys.printed(f"{examples.QUESTIONS[name]} --json")
    return brief(list(map(json.loads, text.splitlines())))


def of_calls(calls):
    with repeatable(np.random.default_rng(0)):
        return {name: brief(result.to_dict()) for name, result in calls()}


if __name__ == "__main__":
    found = {name: of_command(name) for name in examples.QUESTIONS}
    found |= {calls.__name__: of_calls(calls) for calls in examples.CALLS}
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in found.items())
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
