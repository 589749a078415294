r"""Give equal formulas one key. math-verify reads them, and is loaded only when one is met.

The key is the formula's value: exact if that is rational, and otherwise to 40 digits at fixed
points. Unlike `math_verify.verify` on each pair, that is transitive, needs no signal for a time
limit, and does not round 1.5e-9 and 2.5e-9 to the same number.
"""

import logging
import random
import re
import threading
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from typing import Any

_LONGEST = 300
_DEEPEST = 6
_DIGITS = 40
_LARGEST_ARGUMENT, _LARGEST_VALUE = 10**4, 10**1000
_RANGES = (0.1, 0.9), (1.1, 1.9), (-9, -1), (11, 19)
"""Where variables are tried. Several signs and sizes tell |x - 3| from 3 - x."""

_FUNCTIONS = "sqrt|pi|(?:arc)?(?:sin|cos|tan)h?|cot|sec|csc|log|ln|exp"
_COMMANDS = re.compile(
    rf"\\(?:{_FUNCTIONS}|frac|cdot|times|div|pm|infty|cup|emptyset|[lg]eq?|neq?|[lr](?:floor|ceil)"
    r"|alpha|beta|gamma|theta|lambda|mu|sigma|phi|omega)(?![a-zA-Z])"
    r"|\\binom(?=\{\w{1,3}\}\{\w{1,3}\})|\\(?:begin|end)\{[pb]matrix\}|\\[\\{}%]"
)
_SYMBOLS = str.maketrans(
    {"\u00d7": r"\times ", "\u00b7": r"\cdot ", "\u00f7": r"\div ", "\u03c0": r"\pi "}
    | {"\u221e": r"\infty ", "\u00b1": r"\pm ", "\u2264": r"\le ", "\u2265": r"\ge "}
    | {"\u221a": r"\sqrt ", "\u222a": r"\cup ", "\u00b2": "^{2}", "\u00b3": "^{3}"}
)
_AS_LATEX = (
    (r"\*\*", "^"),
    ("<=", r"\\le "),
    (">=", r"\\ge "),
    (r"\^(-\d+)", r"^{\1}"),
    (rf"(?<![\\a-zA-Z])({_FUNCTIONS})(?![a-zA-Z])", r"\\\1"),
    (r"\\sqrt ?\(([^()]*)\)", r"\\sqrt{\1}"),
    (r"\\sqrt (\d+|[a-z])", r"\\sqrt{\1}"),
    (r"(?<=\d),(?=\d{3}(?!\d))(?=[^,()\[\]]*$)", ""),
    # The parser would take 2(3) for a mixed number, and add.
    (r"((?<![_^\d])\d+|\)) ?(?=\((?:[\d./ ]|\\frac|[{}])+\))", r"\1\\cdot "),
)
_NO_FORMULA = re.compile(
    r"[^-+*/^_=<>!|&.,()\[\]{} \da-zA-Z#]"  # "#" stands for a command.
    r"|[a-zA-Z]{4}|[a-zA-Z]{2} | [a-zA-Z]{2}\b(?![\^(])|[a-zA-Z]\d"  # Words, and names such as H2O.
    r"|\d_|\d \d|\.\d*\.|(?<![\d.])0\d"  # Other bases, lists, versions and codes.
    r"|\d{4}\}?!|![!)}]*!|\^[{(]?\d+\^[{(]?\d+\^|\^[{(]?\d{5}"  # Too large to work out.
    r"|^[-\d ,./]*$|^[-a-zA-Z ,.]*$"  # Dates, ranges, sequences and initials.
)
_LOCK = threading.Lock()


def formula_key(text: str) -> str | None:
    """Return the key, or None for what is no formula or cannot be worked out."""
    if len(text) > _LONGEST:
        return None
    text = text.translate(_SYMBOLS)
    for pattern, replacement in _AS_LATEX:
        text = re.sub(pattern, replacement, text)
    outline = _COMMANDS.sub("#", text)
    capitals = sorted(set(re.findall("[A-Z]", outline)))
    # The parser ignores the case of a variable, so that is added to the key.
    if _NO_FORMULA.search(outline) or any(letter.lower() in outline for letter in capitals):
        return None
    if not re.search(r"[\d#+^=<>]", outline) or _depth(outline) > _DEEPEST:
        return None
    with _LOCK:  # The parser shares its tables between threads.
        parse = _parser()
        try:
            return _key(*parse(rf"\boxed{{{text}}}")) + "".join(capitals)
        except Exception:  # SymPy raises errors of every type for what it cannot evaluate.
            return None


def _depth(text: str) -> int:
    deepest = depth = 0
    for mark in text:
        depth += (mark in "([{") - (mark in ")]}")
        deepest = max(deepest, depth)
    return deepest


@cache
def _parser() -> Callable[[str], list[Any]]:
    import math_verify

    # It warns that it has no time limit. The limits on size above stand in for one.
    logging.getLogger("math_verify.parser").addFilter(lambda line: "is disabled" not in line.msg)
    usual = math_verify.LatexExtractionConfig().normalization_config
    with_units = type(usual)(**vars(usual) | {"units": False})
    config = math_verify.LatexExtractionConfig(False, 0, with_units)
    return partial(
        math_verify.parse,
        extraction_config=[config],
        fallback_mode="no_fallback",
        extraction_mode="first_match",
        parsing_timeout=None,
    )


def _key(parsed: Any) -> str:
    import sympy

    if isinstance(parsed, sympy.MatrixBase):
        return f"{parsed.shape}[{', '.join(map(_key, parsed))}]"
    if isinstance(parsed, sympy.Expr):
        return _values(parsed)
    if isinstance(parsed, sympy.Interval):  # (1, 2) may as well be a point, and gets the same key.
        left, right = "[("[bool(parsed.left_open)], "])"[bool(parsed.right_open)]
        return f"{left}{_key(parsed.start)}, {_key(parsed.end)}{right}"
    if isinstance(parsed, sympy.Tuple):
        return f"({', '.join(map(_key, parsed))})"
    if isinstance(parsed, sympy.Rel) and all(isinstance(x, sympy.Expr) for x in parsed.args):
        ordered = hasattr(parsed, "gts")
        one, other = (parsed.gts, parsed.lts) if ordered else parsed.args
        gaps = [
            _values(sympy.Add(a, sympy.Mul(-1, b, evaluate=False), evaluate=False))
            for a, b in [(one, other), (other, one)][: 2 - ordered]
        ]
        return f"{min(gaps)} {parsed.rel_op.replace('<', '>')} 0"
    if isinstance(parsed, sympy.FiniteSet | sympy.Union | sympy.And):
        return f"{type(parsed).__name__}{{{', '.join(sorted(map(_key, parsed.args)))}}}"
    raise TypeError(parsed)


def _values(formula: Any) -> str:
    import sympy

    found = []
    for place in range(len(_RANGES) if formula.free_symbols else 1):
        point = {}
        for symbol in formula.free_symbols:
            rng = random.Random(f"{symbol} {place}")
            low, high = _RANGES[(place + ord(symbol.name[0])) % len(_RANGES)]
            point[symbol] = (
                sympy.I if symbol.name == "i" else sympy.Rational(rng.uniform(low, high))
            )
        found.append(_spelled(_worked_out(formula, point)))
    return found[0] if len(set(found)) == 1 else f"f({', '.join(found)})"


def _worked_out(formula: Any, point: dict[Any, Any]) -> Any:
    """Evaluate from the leaves up, so as to stop before a number that would fill the memory."""
    import sympy

    if formula.is_Float:
        return sympy.Rational(str(formula))
    if not formula.args:
        return point.get(formula, formula)
    if not all(isinstance(part, sympy.Expr) for part in formula.args):
        raise TypeError(formula)
    parts = [_worked_out(part, point) for part in formula.args]
    for place, part in enumerate(parts):
        steep = formula.is_Function or (formula.is_Pow and place == 1)
        size = abs(part.evalf(5)) if part.is_finite else 0
        if size > (_LARGEST_ARGUMENT if steep else _LARGEST_VALUE):
            raise OverflowError
        if part.is_Rational and part.q > _LARGEST_VALUE:
            raise OverflowError
    if formula.is_Pow and not (parts[0].is_Rational and parts[1].is_Integer):
        return sympy.Pow(*parts, evaluate=False)  # An exact root would factor its base.
    return parts[0] if isinstance(formula, sympy.UnevaluatedExpr) else formula.func(*parts)


def _spelled(value: Any) -> str:
    import sympy

    if value.is_Rational or value in (sympy.oo, -sympy.oo):
        return str(value)
    parts = []
    for part in value.evalf(2 * _DIGITS).as_real_imag():
        # A part with no sure digit is what remains of terms that cancel.
        near = Fraction(str(part)) if part.is_zero or part._prec > 3 * _DIGITS else Fraction(0)
        simple = near.limit_denominator(10**12)
        exact = abs(near) < 10**20 and abs(simple - near) <= abs(near) / 10 ** (_DIGITS + 20)
        parts.append(str(simple if exact else part.evalf(_DIGITS)))
    return parts[0] if parts[1] == "0" else f"{parts[0]} + {parts[1]} i"
