"""The command line, as one line for each thing that a script may rely on."""

from importlib import import_module

from cyclopts import App, Parameter

from regretless import _cli
from regretless._cli.exits import Exit
from regretless._cli.methods import catalogue
from regretless._cli.routes import Route
from regretless._cli.runner import command_of
from regretless._core.index import INDEX


def commands():
    """Yield the words that choose each command, and its function."""
    for entry in INDEX:
        path, concepts = entry.words, entry.concepts
        if path:
            yield from _of_question(entry, " ".join(path), concepts)
    yield from _others(_cli, _cli.COMMANDS)


def _of_question(entry, path, concepts):
    """The first entry also stands for `solve` and `verify` with nothing more said."""
    for flag in [
        *(f" --concept {one}" for one in concepts),
        *[""] * (not concepts or "nash" in concepts),
    ]:
        yield path + flag, command_of(Route(entry))
        if entry.signs:
            verify = command_of(Route(entry, verifying=True))
            yield f"verify{flag or ' --for ' + path.split()[0]}", verify
            yield from [("verify", verify)] * ("nash" in concepts)


def _others(package, names):
    for name in names:
        module = import_module(f"{package.__name__}.{name}")
        if hasattr(module, "COMMANDS"):
            yield from ((f"{name} {inner.__name__}", inner) for inner in module.COMMANDS)
        else:
            yield name, getattr(module, name)


def arguments(function):
    app = App(default_parameter=Parameter(negative=()))
    app.default(function)
    found = app.assemble_argument_collection(parse_docstring=True)
    return [argument for argument in found if not argument.children and argument.parse]


def lines():
    yield from (f"exit {code.name} {code.value}" for code in Exit)
    yield from (f"method {row.question} {row.name}" for row in catalogue())
    for command, function in commands():
        found = arguments(function)
        yield f"{command}: needs {sum(argument.required for argument in found)} arguments"
        for argument in found:
            names = [name for name in argument.names if name.startswith("-")]
            names += [] if argument.index is None else [f"argument {argument.index + 1}"]
            for name in names:
                yield f"{command}: {name}{' (switch)' if argument.hint is bool else ''}"
                yield from (f"{command}: {name} {one}" for one in argument.get_choices() or ())
