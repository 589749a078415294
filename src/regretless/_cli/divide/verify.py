"""`regretless verify` for an allocation of items."""

from regretless._cli import stopwatch
from regretless._cli.divide.flags import Reading, Rule, Seconds
from regretless._cli.share.audits import deliver
from regretless._io import flags as options
from regretless._report.sharing.goods import MEANINGS
from regretless.sharing._goods.audit import audit, loaded, terms_of


def verify(
    problem: options.File,
    answer: options.File,
    /,
    *,
    chores: options.Flag = False,
    rule: Rule = None,
    rankings: options.Flag = False,
    tol: options.Amount = None,
    time_limit: Seconds = None,
    reading: Reading = Reading(),
    output: options.Output = options.Output(),
) -> int:
    """Audit an allocation of goods or chores from anywhere.

    Parameters
    ----------
    problem
        The points, as for `divide`.
    answer
        The JSON of `divide`, or a table with columns item and person.
    chores
        The points say how much each item is minded. The JSON of `divide` says so itself.
    rule
        The rule to judge by: the one that the JSON names, or else maximin.
    rankings
        The cells are ranks, as for `divide`.
    tol
        The largest acceptable distance from the best allocation.
    time_limit
        Seconds to search for a better allocation.
    """
    options.require_amounts(tol=tol, time_limit=time_limit)
    output.prepare(problem, answer)
    given = loaded(answer)
    chores, named = terms_of(given, chores or None, rule)
    points = reading.points(problem, rankings, chores)
    limit = stopwatch.remaining(time_limit)
    found = audit(points, given, chores=chores, rule=named, tol=tol, time_limit=limit)
    conclusion = f"{'Passed' if found.passed else 'Failed'}: {found.certificate}."
    if found.certificate.assumes:
        conclusion += f" This assumes that {found.certificate.assumes}."
    notes = [f"Judged as {'chores' if chores else 'goods'}, by the {named} rule.", *points._notes]
    return deliver("divide", found, conclusion, MEANINGS[named], output, notes)
