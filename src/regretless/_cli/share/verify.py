"""`regretless verify` for a split."""

from functools import partial
from typing import Annotated, Literal

from cyclopts import Parameter

from regretless._cli import stopwatch
from regretless._cli.exits import Exit
from regretless._cli.share.audits import deliver
from regretless._cli.share.flags import Values, confidence_terms, read_as
from regretless._cli.share.noisy import Noisy
from regretless._cli.share.sampling import Sampling
from regretless._cli.share.structured import Structured
from regretless._core.certificate import Audit, format_bound
from regretless._core.errors import InputError
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Output, Reading
from regretless._io.options import require_choice
from regretless._report.sharing.words import MEANINGS
from regretless.sharing._check import asked, check_split
from regretless.sharing._expected import audit as sampled
from regretless.sharing._limits import in_time
from regretless.sharing._rules.audit import NAMES
from regretless.sharing._shares import read_shares

Rule = Literal["nucleolus", "shapley", "least-core", "prenucleolus", "banzhaf", "core"]
_Unused = Parameter(show=False)


def verify(
    file: File,
    answer: File,
    /,
    *,
    rule: Annotated[Rule | None, Parameter(group=options.QUESTION)] = None,
    values: Values = Values(),
    structured: Structured = Structured(),
    noisy: Noisy = Noisy(),
    tol: Amount = None,
    confidence: Amount = None,
    method: Annotated[str, _Unused] = "auto",
    time_limit: Annotated[float | None, Parameter(group=options.SEARCH)] = None,
    sampling: Annotated[Sampling, _Unused] = Sampling(),
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Audit anyone's split. A rounded one passes if the right one rounds to it.

    Examples:

        regretless verify taxi.csv split.csv --cost
        regretless verify taxi.csv split.csv --cost --rule core

    Parameters
    ----------
    file
        The values, as share reads them.
    answer
        What share wrote, or a table of player,share.
    rule
        What the split should be; core asks only that no group gains by leaving. By default the
        answer's own rule, or else nucleolus.
    tol
        The largest acceptable bound, with no allowance for rounding.
    confidence
        With --noisy, the chance that the verdict is right. By default 0.95.
    time_limit
        Seconds to spend on finding the right split. After that the audit is undecided.
    """
    options.require_amounts(tol=tol, time_limit=time_limit)
    if file == answer == "-":
        raise InputError("Only one of the two files can come from standard input.")
    output.prepare(file, answer)
    if noisy.noisy and (rule not in (None, "core") or values.missing or structured != Structured()):
        raise InputError("--noisy asks only whether a split is stable, from samples of all groups.")
    sure = confidence_terms(confidence, noisy.noisy or method == "sampling")
    if (read := noisy.read(file, values.max_players, reading)) is not None:
        rows, terms = read
        shares, _, rounding = read_shares(answer, rows.players, reading.decimal)
        judge = partial(
            sampled.audit, rows, shares, tol, rounding, cost=values.cost, **terms, **sure
        )
        audit = in_time(judge, stopwatch.remaining(time_limit))
        return _deliver_sampled(audit, output, rows.notes)
    game = values.game(file, structured, reading)
    written = read_shares(answer, game.players, reading.decimal)
    question = rule.replace("-", "_") if rule else asked(written.question)
    require_choice("rule", question, tuple(NAMES))
    judge = partial(check_split, game, written.shares, question, tol, written.rounding)
    audit = in_time(judge, stopwatch.remaining(time_limit))
    conclusion = f"Failed: this is not {NAMES[question]}."
    if audit.passed:
        how = "to the digits given" if tol is None else "within the tolerance"
        conclusion = f"Passed: {how}, this is {NAMES[question]}."
    if (bound := audit.certificate.bound) is not None:
        conclusion += f" The {audit.certificate.measure} is at most {format_bound(bound)}."
    return deliver(question, audit, conclusion, MEANINGS[question], output, read_as(file, game))


def _deliver_sampled(audit: Audit, output: Output, notes: tuple[str, ...]) -> int:
    undecided = audit.findings == (sampled.UNDECIDED,)
    verdict = "Passed" if audit.passed else "Undecided" if undecided else "Failed"
    conclusion = f"{verdict}: {audit.certificate}. This assumes {audit.certificate.assumes}."
    meaning = MEANINGS["expected_core"]
    code = deliver("expected_core", audit, conclusion, meaning, output, notes)
    return Exit.LIMIT if undecided else code
