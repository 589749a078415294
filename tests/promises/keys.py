"""The JSON keys and CSV columns that the examples give, one on each line."""

import contextlib
import csv
import io
import json
import shutil
import tempfile
from pathlib import Path

from promises import ROOT, examples
from regretless._cli import run


def paths(value, before=""):
    """Yield the path to each key, as in `solution.arms[].name`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield (path := f"{before}.{key}".removeprefix("."))
            yield from paths(inner, path)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from paths(inner, f"{before}[]")


def printed(command):
    out, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        run(command.split())
    assert out.getvalue(), f"{command}: {errors.getvalue()}"
    return out.getvalue()


def shape(text):
    """Take JSON, JSON Lines or CSV."""
    if text[0] not in "{[":
        return [f"column {name}" for name in next(csv.reader(io.StringIO(text)))]
    try:
        documents = [json.loads(text)]
    except ValueError:
        documents = map(json.loads, text.splitlines())
    return [path for document in documents for path in paths(document)]


def shapes():
    for name, command in examples.QUESTIONS.items():
        yield name, shape(printed(f"{command} --json --output out.csv"))
        yield name, shape((table := Path("out.csv")).read_text("utf-8-sig"))
        table.unlink()
    for name, command in examples.OTHERS.items():
        yield name, shape(printed(command))
    for calls in examples.CALLS:
        yield from ((name, paths(result.to_dict())) for name, result in calls())


@contextlib.contextmanager
def among_examples():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
        yield


def lines():
    with among_examples():
        return [f"{name}: {key}" for name, keys in shapes() for key in keys]
