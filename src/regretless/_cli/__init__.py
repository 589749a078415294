"""The `regretless` command. It finds a question in the index and hands it to the runner."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from regretless import __version__
from regretless._cli import routes, stopwatch
from regretless._cli.exits import Exit
from regretless._core.clock import has_abandoned_work
from regretless._core.errors import InputError
from regretless._core.index import GROUPS, INDEX

if TYPE_CHECKING:
    from cyclopts import App

COMMANDS = {
    "experiment": ("experiments", "Run an A/B/n test that can be checked at any time."),
    "serve": (
        "experiments",
        "Serve an experiment: a JSON API to assign and record, and a dashboard.",
    ),
    "methods": (
        "all areas",
        "List the methods that --method can name. You need none to get an answer.",
    ),
}
"""The commands that are no question's, with their area. Each is a function in the module of its
name, which is imported only when it runs. A module that lists `COMMANDS` is a group."""
_VERIFY = "Audit an answer from anywhere: who could gain how much by which deviation."

_HELP = """Find the optimal strategy, with a certificate of how far from optimal it can be.

For example:

    regretless solve game.csv                one equilibrium of a payoff table
    regretless solve game.nfg --all          every equilibrium, in fractions
    regretless solve tree.efg                a game tree
    regretless verify game.csv answer.csv    audit an answer from anywhere
    regretless simulate --arms 0.1,0.15      compare bandit policies
    regretless analyze log.csv               the verdict of an A/B test

Exit codes: 0 answered, 1 verify found the answer wanting, 2 bad input,
3 a limit was reached and the best answer so far was printed.
"""


def main() -> NoReturn:
    """Run the command line and exit."""
    if sys.stdout is None:  # It is closed, but --output and the exit code still serve.
        sys.stdout = io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives files and pipes a code page that lacks most of the world's letters.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # Or idle BLAS threads keep their cores from ours for a tenth of a second after each call.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    gc.set_threshold(100_000)  # Collections during the imports take a tenth of a short run.
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.stderr.write("Interrupted before there was an answer.\n")
        code = Exit.INTERRUPTED
    except BrokenPipeError:
        os._exit(Exit.BROKEN_PIPE)
    except OSError as error:
        sys.stderr.write(f"error: {error}\n")
        os._exit(Exit.BAD_INPUT)
    # A normal exit would wait for abandoned work and unload the compiler, overrunning the limit.
    if code == Exit.LIMIT or has_abandoned_work():
        sys.stderr.flush()
        os._exit(code)
    gc.freeze()  # Or the interpreter searches every imported object for cycles as it exits.
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    stopwatch.start()
    from cyclopts import App, CycloptsError, Parameter

    from regretless._io.flags import complain

    app = App(
        name="regretless",
        help=_HELP,
        help_format="markdown",
        version=f"regretless {__version__}",
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    try:
        words = _register(app, list(arguments))
        return int(app(words, exit_on_error=False, print_error=False) or 0)
    except CycloptsError as error:
        named = [word for word in arguments[:1] if word in app]
        complain(f"{error}\nSee: {' '.join(['regretless', *named, '--help'])}")
    except InputError as error:
        complain(str(error))
    except MemoryError:
        complain("There is not enough memory for this problem.")
    return Exit.BAD_INPUT


def _register(app: "App", words: list[str]) -> Sequence[str]:
    """Load the command that is meant, and only name the others. Return the words that it gets."""
    from cyclopts import App, Group

    route = routes.audited(words) if words[:1] == ["verify"] else routes.asked(words)
    if route is not None:
        from regretless._cli.runner import command_of

        *groups_above, name = ["verify"] if route.verifying else route.entry.words
        for group in groups_above:
            app = app.command(App(name=group))
        app.command(command_of(route), name=name)
        return route.words
    if words and words[0] in COMMANDS:
        _load(app, words[0])
        return words
    listed = [(e.words, e.area, e.summary) for e in INDEX if e.summary]
    listed += [(["verify"], "all areas", _VERIFY)]
    listed += [([name], area, summary) for name, (area, summary) in COMMANDS.items()]
    areas = dict.fromkeys(area for _, area, _ in listed)
    groups = {area: Group(area.capitalize(), sort_key=at) for at, area in enumerate(areas)}
    for order, ((name, *inner), area, summary) in enumerate(listed):
        if name not in app:
            text = GROUPS.get(name, summary)
            app.command(App(name=name, help=text, sort_key=order, group=groups[area]))
        if inner:
            app[name].command(App(name=inner[0], help=summary, sort_key=order))
    return words


def _load(app: "App", name: str) -> None:
    module = import_module(f"{__name__}.{name}")
    if not hasattr(module, "COMMANDS"):
        app.command(getattr(module, name))
        return
    group = app.command(type(app)(name=name, help=COMMANDS[name][1]))
    for order, command in enumerate(module.COMMANDS):
        group.command(command, sort_key=order)
