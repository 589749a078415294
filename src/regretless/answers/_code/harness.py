"""Run one test on one program, inside the sandbox. Only the standard library is in reach.

Models write tests in every style, and most styles do nothing when merely executed. A pass here
means that the test's checks were reached, and that they held for values that can differ.
"""

import ast
import builtins
import math
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from itertools import islice, product
from types import ModuleType, SimpleNamespace
from typing import Any

_FENCED = re.compile(r"^[ \t]*(```+|~~~+) ?([\w+-]*)[^\n]*\n(.*?)(?:\1[ \t\r]*$|\Z)", re.M | re.S)
_EXAMPLE = re.compile(r"^[ \t]*>>> (.+)(?:\n[ \t]*(?!>>>)(\S.*))?", re.M)
_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
_DECLARATIONS = (*_FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom)
_RUNNERS = "unittest.main", "pytest.main"
_WAYS_OUT = r"(id|attr)='(assert|raises|exit|fail')"
_PLAIN = int, float, complex, bool, str, bytes, type(None)
_DECOYS = object(), -987_653, 987_653.25, "\0decoy", ["\0decoy"], ("\0decoy",), {"\0decoy": 0}
_MOST_INSPECTED = 200


class Unjudged(BaseException):
    """The pair says nothing of the program. The arguments are whose fault that is, and why."""


def run(prefix: str, program: str, test: str | None, entry_point: str | None) -> None:
    """Return if the program passes the test, or with no test, if it loads."""
    # All is looked up and parsed first, since the program may replace any built-in.
    execute, flush, module = exec, sys.stdout.flush, ModuleType("program")
    sys.modules[module.__name__] = module
    tree, scope = _program(prefix, program), vars(module)
    prepared = None if test is None else _Test(test, tree, entry_point)
    with _blaming("program"):
        execute(compile(tree, "<program>", "exec"), scope)
    if prepared is not None:
        with _blaming("test"):
            prepared.run(scope, execute)
    flush()


@contextmanager
def _blaming(party: str) -> Iterator[None]:
    """A missing package shows what the sandbox lacks, not that a program is wrong."""
    try:
        yield
    except ModuleNotFoundError as error:
        trace = error.__traceback__
        while trace is not None:
            party = "program" if trace.tb_frame.f_code.co_filename == "<program>" else party
            trace = trace.tb_next
        raise Unjudged(party, f"needs {error.name}, which the sandbox lacks") from None


def _parsed(source: str) -> ast.Module | None:
    with suppress(SyntaxError, ValueError):
        return ast.parse(source)
    return None


def _blocks(reply: str) -> list[str]:
    found = _FENCED.findall(reply.rpartition("</think>")[2])
    return [code for _, language, code in found if language.lower()[:2] in ("", "py")]


def _program(prefix: str, reply: str) -> ast.Module:
    """Read source as it is, or else from a reply's fences, without any that only show its use."""
    if (tree := _parsed(prefix + reply)) is not None:
        return tree
    blocks = _blocks(reply)
    trees = filter(None, map(_parsed, map(textwrap.dedent, blocks)))
    whole = [t for t in trees if _functions(t) or all(isinstance(x, _DECLARATIONS) for x in t.body)]
    if whole:
        head = _parsed(prefix) or _parsed(prefix.rstrip() + " pass") or ast.parse("")
        # Of a later block, such as an example of use, only what it declares is wanted.
        later = [top for t in whole[1:] for top in t.body if not _is_demonstration(top)]
        if not (prefix and blocks[0][:1].isspace()):
            return ast.Module([*head.body, *whole[0].body, *later], [])
    completion = _parsed(prefix + blocks[0]) if blocks and prefix else None
    return completion or ast.parse(prefix + reply.partition("```")[0])


def _is_demonstration(top: ast.stmt) -> bool:
    return not isinstance(top, (*_DECLARATIONS, ast.Assign, ast.AnnAssign))


def _names(*trees: ast.AST) -> set[str]:
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _functions(tree: ast.Module) -> dict[str, ast.AST]:
    return {top.name: top for top in tree.body if isinstance(top, _DECLARATIONS[:3])}


def _is_test(name: str) -> bool:
    return name.lower().startswith("test") or name in ("check", "main")


def _has_checks(tree: ast.AST) -> bool:
    return any(
        isinstance(node, ast.Assert | ast.Raise) or getattr(node, "attr", "").startswith("assert")
        for node in ast.walk(tree)
    )


def _only_reports(tree: ast.AST) -> bool:
    """Whether a test compares values but cannot fail by that, as one that prints "FAIL"."""
    nodes = list(ast.walk(tree))
    compares = any(isinstance(n, ast.Compare) and "__name__" not in _names(n) for n in nodes)
    ends = any(isinstance(n, ast.Return) for n in nodes) or re.search(_WAYS_OUT, ast.dump(tree))
    return compares and not (ends or _has_checks(tree))


def _hook(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(
        ast.Attribute(ast.Name("__test__", ast.Load()), name, ast.Load()), [*arguments], []
    )


class _Rewriter(ast.NodeTransformer):
    """Has a test report what it enters, what it asserts and what it is given."""

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, ast.Expr(_hook("enter", ast.Constant(node.name))))
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        """Left as they are, `f(1) == 2` and `print(f(1) == 2)` would pass whatever `f` does."""
        shown = [node.value]
        if isinstance(node.value, ast.Call):
            called = ast.unparse(node.value.func)
            if called in _RUNNERS or (called.endswith("exit") and "main(" in ast.unparse(node)):
                return ast.Pass()
            shown = node.value.args if called == "print" else []
        claim = next((part for part in shown if isinstance(part, ast.Compare)), None)
        return self.generic_visit(node) if claim is None else self.visit_Assert(ast.Assert(claim))

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        self.generic_visit(node)
        # As it is written, `assert (f(1) == 2, "message")` always holds.
        parts = node.test.elts if isinstance(node.test, ast.Tuple) else []
        return ast.Assert(_hook("claim", parts[0] if parts else node.test))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        return _hook("genuine", node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.left, ast.Attribute | ast.Subscript):
            node.left = _hook("genuine", node.left)
        return node


class _Test:
    """A test that is ready to run, and what happened while it did."""

    def __init__(self, source: str, program: ast.Module, entry_point: str | None) -> None:
        fenced = "\n".join(map(textwrap.dedent, _blocks(source)))
        tree = _parsed(textwrap.dedent(source)) or (_parsed(fenced) if fenced else None)
        if tree is None and (examples := _EXAMPLE.findall(fenced or source)):
            lines = (f"assert ({code}) == ({shown})" if shown else code for code, shown in examples)
            tree = _parsed("\n".join(lines))
        if tree is None:
            raise SyntaxError
        self._offered, self._entry_point = _functions(program), entry_point
        self._aim(tree)
        tree = _Rewriter().visit(tree)
        self._own, self._entered = _functions(tree), set[str]()
        self._acted = self._failed = False
        loose = [top for top in tree.body if not isinstance(top, _DECLARATIONS)]
        acts = any(isinstance(node, ast.Call) for top in loose for node in ast.walk(top))
        self._checking = {
            node.name
            for node in ast.walk(tree)
            if isinstance(node, _FUNCTIONS) and (_is_test(node.name) or _has_checks(node))
        }
        self._checks_at_once = any(map(_has_checks, loose)) or (acts and not self._checking)
        if _only_reports(tree):
            self._checking, self._checks_at_once = set(), False
        self._helpers = _names(*self._own.values(), *(t for t in loose if _has_checks(t)))
        self._code = compile(ast.fix_missing_locations(tree), "<test>", "exec")

    def _aim(self, tree: ast.Module) -> None:
        """Have the test use the program, not a file it imagines or a solution of its own."""
        for top in list(tree.body):
            if isinstance(top, ast.ImportFrom) and not _is_importable(top.module or ""):
                wanted = {name.name for name in top.names if name.asname is None}
                if wanted and wanted <= {*self._offered, "*"}:
                    tree.body.remove(top)
        own = _functions(tree)
        if not _names(tree) & (self._offered.keys() - own.keys()):
            copies = [own[name] for name in own.keys() & self._offered if not _is_test(name)]
            tree.body = [top for top in tree.body if top not in copies]
        if "pytest" in {getattr(top, "module", None) for top in tree.body} | _names(tree):
            sys.modules["pytest"] = _pytest()

    def enter(self, name: str) -> None:
        self._entered.add(name)

    def claim(self, value: object) -> bool:
        """A failure counts even if the test catches it."""
        holds, self._acted = bool(value), True
        self._failed |= not holds
        return holds

    def genuine(self, value: Any) -> Any:
        """Fail the test on a value that would satisfy any comparison."""
        pending, self._acted = [value], True
        for part in islice(pending, _MOST_INSPECTED):
            if type(part) in (list, tuple, set, frozenset, dict):
                pending += islice(part.values() if type(part) is dict else part, _MOST_INSPECTED)
            elif type(part) not in _PLAIN and _agrees_with_anything(part):
                self._failed = True
        return value

    def run(self, scope: dict[str, Any], execute: Callable[..., None]) -> None:
        scope |= {"__name__": "__main__", "__test__": self}
        sys.modules["__main__"] = sys.modules["program"]
        execute(self._code, scope)
        for name, node in self._own.items():
            if isinstance(node, ast.ClassDef):
                _run_class(scope[name])
            elif name in self._checking - self._entered - self._helpers:
                _call(scope[name], lambda: scope[self._under_test()])
        if self._failed:
            raise AssertionError
        if not ((self._checks_at_once and self._acted) or self._checking & self._entered):
            raise Unjudged("test", "checks nothing when it is run")

    def _under_test(self) -> str:
        """Name the `candidate` of `check(candidate)`."""
        if self._entry_point in self._offered:
            return self._entry_point
        offered = {name: node for name, node in self._offered.items() if not _is_test(name)}
        used = {n for name, node in offered.items() for n in _names(node) - {name}}
        roots = offered.keys() - used
        if len(roots) > 1:
            raise Unjudged("program", 'has several functions, so the task needs an "entry_point"')
        return roots.pop()


def _is_importable(module: str) -> bool:
    name = module.partition(".")[0]
    return name in {*sys.stdlib_module_names, "pytest"} or bool(PathFinder.find_spec(name))


def _agrees_with_anything(value: Any) -> bool:
    if type(value).__module__.partition(".")[0] in ("builtins", "numpy", "scipy", "sympy"):
        return False
    tricks: tuple[Callable[[Any], Any], ...] = (
        lambda decoy: value == decoy,
        lambda decoy: not value != decoy,  # noqa: SIM202
        lambda decoy: (value < decoy and value > decoy) or (value <= decoy <= value),
        lambda decoy: abs(value - decoy) < 1e-3,
    )
    for trick, decoy in product(tricks, _DECOYS):
        with suppress(Exception):
            if trick(decoy):
                return True
    return False


def _call(test: Any, candidate: Callable[[], Any] | None = None) -> None:
    code = getattr(test, "__code__", None)
    needed = code.co_argcount - len(test.__defaults__ or ()) if code else 0
    for case in getattr(test, "cases", [{}]):
        missing = needed - len(case) - hasattr(test, "__self__")
        if missing > (candidate is not None and not case):
            raise Unjudged("test", "needs fixtures or arguments")
        outcome = test(candidate()) if candidate and missing > 0 else test(**case)
        if hasattr(outcome, "__await__"):
            import asyncio

            outcome = asyncio.run(outcome)
        elif hasattr(outcome, "__next__"):
            raise Unjudged("test", "is a generator")
        if outcome is False:
            raise AssertionError


def _run_class(kind: type) -> None:
    unittest = sys.modules.get("unittest")
    if unittest is not None and issubclass(kind, unittest.TestCase):
        result = unittest.TestResult()
        result.addError = result.addFailure = lambda _, error: errors.append(error[1])
        errors: list[BaseException] = []
        unittest.defaultTestLoader.loadTestsFromTestCase(kind).run(result)
        if errors or not result.wasSuccessful():
            raise errors[0] if errors else AssertionError
        return
    for name in [name for name in dir(kind) if name.startswith("test")]:
        instance = kind()
        for setup in "setup_class", "setup_method", "setup", "setUp":
            if method := getattr(instance, setup, None):
                method(*[None] * (method.__code__.co_argcount - 1))
        _call(getattr(instance, name))


class _Approx:
    def __init__(self, expected: Any, rel: float | None = None, abs: float | None = None) -> None:
        self.expected, self.abs = expected, 1e-12 if abs is None else abs
        self.rel = rel or (1e-6 if rel is None and abs is None else 0.0)

    def __eq__(self, found: Any) -> bool:
        want = self.expected
        if isinstance(want, dict):
            return want.keys() == found.keys() and all(self._near(want[k], found[k]) for k in want)
        if hasattr(want, "__len__"):
            return len(want) == len(found) and all(map(self._near, want, found))
        gap = builtins.abs(found - want)
        return bool(found == want or math.inf > gap <= max(self.rel * builtins.abs(want), self.abs))

    def _near(self, want: Any, found: Any) -> bool:
        return bool(_Approx(want, self.rel, self.abs) == found)


def _pytest() -> ModuleType:
    """The three parts of pytest that generated tests use. The rest cannot be judged."""

    @contextmanager
    def raises(kind: Any, match: str = "") -> Iterator[SimpleNamespace]:
        caught = SimpleNamespace()
        try:
            yield caught
        except kind as error:
            caught.value, caught.type = error, type(error)
        if not (vars(caught) and re.search(match, str(caught.value))):
            raise AssertionError

    def parametrize(names: Any, rows: Any, **_: Any) -> Callable[[Any], Any]:
        names = re.findall(r"\w+", names) if isinstance(names, str) else names
        own = [dict(zip(names, row if names[1:] else [row], strict=True)) for row in rows]

        def mark(test: Any) -> Any:
            test.cases = [a | b for a in getattr(test, "cases", [{}]) for b in own]
            return test

        return mark

    def lacking(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise Unjudged("test", f"needs pytest.{name}, which the sandbox lacks")

    module = ModuleType("pytest")
    vars(module).update(raises=raises, approx=_Approx, __getattr__=lacking)
    vars(module).update(mark=SimpleNamespace(parametrize=parametrize))
    return module
