"""The command line, as one line for each thing that a script may rely on."""

from importlib import import_module

from cyclopts import App, Parameter

from regretless import _cli
from regretless._cli.exits import Exit
from regretless._cli.methods import catalogue
from regretless._cli.routes import CONCEPTS, VERIFIERS


def commands(package=_cli, before=()):
    """Yield the words that choose each command, and its function."""
    for name in package.COMMANDS:
        module = import_module(f"{package.__name__}.{name}")
        if hasattr(module, "COMMANDS"):
            yield from commands(module, (*before, name))
        else:
            yield " ".join([*before, name]), getattr(module, name)
    if not before:
        for concept, module in CONCEPTS.items():
            for name in ("solve", "verify"):
                yield f"{name} --concept {concept}", _function(module, name)
        for command, module in VERIFIERS.items():
            yield f"verify --for {command}", _function(module, "verify")


def _function(module, name):
    return getattr(import_module(f"regretless._cli.{module}"), name)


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
