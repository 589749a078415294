"""The methods for one equilibrium of a tree, in the order in which `auto` tries them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from regretless._core.question import Method, Proposer, always, choose
from regretless.games._nash.methods.trees import cfr, lemke, many_players, sequence_lp, subgames
from regretless.games._nash.methods.trees.subgames import Proposal, Task
from regretless.games._nash.methods.trees.sweeps import UpdateRule

Test = Callable[[Task], bool]
Propose = Callable[[Task, np.random.Generator], Iterator[Proposal]]

# Up to here Lemke's method needs neither compiler nor HiGHS, and is subgame perfect as well.
_TINY_NODES = 300
_TINY_MOVES = 100
_HOPELESS_PROGRAM_NODES = 4_000_000


def patience(task: Task) -> int | None:
    """Return about how many iterations cost as much as the linear program, if that is an option."""
    if not _zero_sum(task) or task.tree.infoset.size > _HOPELESS_PROGRAM_NODES:
        return None
    # Measured on Leduc, liar's dice and Goofspiel, where presolve removes much of the program.
    if (nodes := task.tree.infoset.size) > sequence_lp.SLOW_PROGRAM_NODES:  # It is pruned first.
        return 2000 + nodes // 200
    return 6000 if _has_chance(task) else 4000


def _iterate_first(task: Task) -> bool:
    """Poker takes over `1.5 / sqrt(goal)` iterations. A few also give a slow program a back-up."""
    if task.patience is None or task.tree.infoset.size > sequence_lp.SLOW_PROGRAM_NODES:
        return True
    return task.goal * task.patience**2 > 1.5**2


def _in_floats(task: Task) -> bool:
    return not (task.exact or task.temperature or task.sequential)


def _zero_sum(task: Task) -> bool:
    return task.tree.is_zero_sum and _in_floats(task)


def _opposed_or_constant(task: Task) -> bool:
    tree = task.tree
    opposed = tree.is_zero_sum or not any(own.spread for own in tree.payoffs)
    return opposed and not (task.exact or task.sequential)


def _has_chance(task: Task) -> bool:
    return task.tree.chance.floats.size > 0


def _not_for_zero_sum_methods(task: Task) -> bool:
    tree = task.tree
    tiny = tree.infoset.size <= _TINY_NODES or tree.decisions.moves <= _TINY_MOVES
    return tiny or not _zero_sum(task)


def _row(
    name: str,
    propose: Propose,
    accepts: str,
    source: str,
    applies: Test,
    auto: Test = always,
) -> Proposer[Task, Proposal]:
    return Method(
        name=name,
        question="nash",
        run=propose,
        source=source,
        accepts=accepts,
        certifies="total regret",
        applies=applies,
        auto=auto,
    )


def _cold(suits: Test) -> Test:
    """Methods that solve subgames first take no temperature."""
    return lambda task: not task.temperature and suits(task)


def _general(propose: Propose, source: str, suits: Test) -> Proposer[Task, Proposal]:
    accepts = "small trees with any number of players"
    return _row(
        propose.__name__, propose, accepts, source, _cold(suits), lambda task: not _zero_sum(task)
    )


def _named(name: str, rule: UpdateRule, source: str) -> Proposer[Task, Proposal]:
    return _row(name, cfr.with_rule(rule), _ANY, source, _in_floats, lambda task: False)


_ANY = "trees with any number of players"
_ZERO_SUM = "two-player zero-sum or constant-sum trees"

METHODS = (
    _row(
        "backward_induction",
        subgames.backward_induction,
        "trees with perfect information",
        "Kuhn 1953",
        _cold(subgames.backward_induction_suits),
    ),
    _row(
        "lemke",
        lemke.lemke,
        "two-player trees of moderate size",
        "Koller, Megiddo and von Stengel 1996; Miltersen and Sørensen 2010",
        _cold(lemke.lemke_suits),
        _not_for_zero_sum_methods,
    ),
    _general(many_players.logit, "Turocy 2010", many_players.suits),
    _general(many_players.newton, "Chen and Harker 1993", many_players.suits),
    _general(many_players.reduced_table, "Kuhn 1953", many_players.reduced_table_suits),
    _row("pdcfr", cfr.pdcfr, _ANY, "Xu et al. 2024", _in_floats, _iterate_first),
    _named("dcfr", cfr.DCFR, "Brown and Sandholm 2019"),
    _named("pcfr_plus", cfr.PCFR_PLUS, "Farina, Kroer and Sandholm 2021"),
    _row(
        "sequence_lp",
        sequence_lp.sequence_lp,
        _ZERO_SUM,
        "Koller, Megiddo and von Stengel 1996",
        _zero_sum,
    ),
    _row(
        "cfr_plus", cfr.with_rule(cfr.CFR_PLUS, last_resort=True), _ANY, "Tammelin 2014", _in_floats
    ),
    _row(
        "mmd",
        cfr.mmd,
        "two-player zero-sum trees and tables",
        "Sokota et al. 2023",
        _opposed_or_constant,
        lambda task: task.temperature > 0,
    ),
)


def methods_for(task: Task, name: str) -> Iterator[Proposer[Task, Proposal]]:
    """Return the methods to try. `auto` prepares for a limit before it starts on a long path."""
    rows = choose(METHODS, name, task)
    return _with_opening(rows, task) if name == "auto" and not task.sequential else rows


def _with_opening(
    rows: Iterator[Proposer[Task, Proposal]], task: Task
) -> Iterator[Proposer[Task, Proposal]]:
    for row in rows:
        if cfr.needs_opening(task, row.name):
            yield from (replace(row, name="dcfr", run=cfr.opening), row)
            yield from rows
            return
        yield row
